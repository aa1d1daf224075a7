"""Exact answers for two FSAs that are nearly the same graph. A function returns None where it cannot tell."""

from __future__ import annotations

import dataclasses

import numpy as np

from harness.common.compare.fsa_equivalence.fingerprints import PATHS, arc_keys, output_keys
from harness.common.compare.fsa_equivalence.graph import Graph, Hashes
from harness.common.compare.fsa_equivalence.rules import PROVED, ComparisonRules, Equivalence, score_errors, score_sizes
from harness.common.compare.fsa_equivalence.witnesses import Scorer
from harness.common.formats.lattice import Fsa

_SUSPECTS_TRIED = 3
_MOST_ROUNDS = 200


def same_arcs(a: Fsa, b: Fsa, rules: ComparisonRules) -> Equivalence | None:
    """Find two FSAs equal if their arcs are the same, in the same order, and their scores are within budget."""
    columns = ((a.src, b.src), (a.dst, b.dst), (a.labels, b.labels))
    if not (all(np.array_equal(*pair) for pair in columns) and np.array_equal(output_keys(a), output_keys(b))):
        return None
    if np.array_equal(a.scores, b.scores):
        return PROVED
    found = rules.measure(score_errors(a.scores, b.scores))
    if found.equal:
        return found
    return None


def same_graph(a: Graph, b: Graph, rules: ComparisonRules) -> Equivalence | None:
    """Pair the arcs of the same graph, and judge all its paths at once. Weight may move along a path."""
    partner = _pair_arcs(a, a.hashes(with_scores=False), b)
    if partner is None:
        return None
    own, other = a.scores, b.scores[partner]
    errors = score_errors(own, other)
    changed = errors > rules.budget.worst
    if not changed.any():
        return rules.measure(errors)
    if np.isinf(errors).any():
        arc = int(errors.argmax())
        return a.difference(arc, f"{a.arc_text(arc)} stands in place of {b.arc_text(partner[arc])}")

    own, other = np.where(changed, own, 0), np.where(changed, other, 0)
    gaps, sizes = own - other, changed * score_sizes(own, other)

    def error_of(path: list[int]) -> float:
        return float(abs(gaps[path].sum()) / max(1, sizes[path].sum()))

    # The path that is most over budget in each direction.
    extremes = [a.best_path(sign * gaps - rules.budget.worst * sizes) for sign in (1, -1)]
    wrong = [path for path in extremes if error_of(path) > rules.budget.worst]
    if not wrong:
        found = rules.measure(errors[~changed])
        moved = max(error_of(a.best_path(sign * gaps)) for sign in (1, -1))
        return dataclasses.replace(found, worst=max(found.worst, moved))
    # Another path with the same sequences may make up for this one, or in the tropical semiring outscore it.
    if len(wrong) == 2 or rules.tropical:
        scorer = Scorer(a, b, rules)
        wrong = [path for path in wrong if scorer.gap(a.describe(path)) >= abs(gaps[path].sum()) / 2]
        if not wrong:
            return None
    path = wrong[0]
    arc = path[int(np.abs(gaps[path]).argmax())]
    message = (
        f"the same graph, but a path scores {a.scores[path].sum():.9g} in {a.name} and "
        f"{b.scores[partner[path]].sum():.9g} in {b.name}; {int(changed.sum()):,} arcs have other scores, "
        f"such as {a.arc_text(arc)} and {b.arc_text(partner[arc])}"
    )
    return rules.measure(errors, Equivalence(False, message=message, path=a.describe(path)))


def _pair_arcs(a: Graph, hashes: Hashes, b: Graph) -> np.ndarray | None:
    """Return the arc of ``b`` that stands for each arc of ``a``, whose hashes are given, if they are one graph."""
    if len(a.scores) != len(b.scores) or hashes.after[0] != b.hashes(with_scores=False).after[0]:
        return None
    ours, our_shape = _in_order(a, hashes)
    theirs, their_shape = _in_order(b, b.hashes(with_scores=False))
    if not all(map(np.array_equal, our_shape, their_shape)):
        return None
    partner = np.empty_like(theirs)
    partner[ours] = theirs
    return partner


def _in_order(graph: Graph, hashes: Hashes) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the arcs in an order that does not depend on the file's, and their keys and ends in that order."""
    rank = np.argsort(np.lexsort((graph.arriving + graph.remaining, hashes.before, hashes.after)))
    shape = [hashes.keys, rank[graph.sweep.dst], rank[graph.sweep.src]]
    order = np.lexsort((graph.scores, *shape))
    return order, [column[order] for column in shape]


def one_arc_apart(a: Graph, b: Graph, rules: ComparisonRules) -> Equivalence | None:
    """Look for one arc that, if mended, gives its FSA the other's fingerprint.

    The two then differ, however little weight its paths have: all other paths are the same, so none makes up for it.
    """
    for with_scores in (True, False):
        if a.hashes(with_scores=with_scores).after[0] == b.hashes(with_scores=with_scores).after[0]:
            return PROVED if with_scores else None
        for side, other in ((a, b), (b, a)):
            found = _one_wrong_arc(side, other, rules, with_scores=with_scores)
            if found:
                return found
    return None


def _one_wrong_arc(side: Graph, other: Graph, rules: ComparisonRules, *, with_scores: bool) -> Equivalence | None:
    """Try the likeliest arcs of one side: remove each, or put its partner from the other side in its place."""
    ours, theirs = side.hashes(with_scores=with_scores), other.hashes(with_scores=with_scores)
    suspects, partners = ours.suspects(theirs), theirs.suspects(ours)
    for arc in suspects[:_SUSPECTS_TRIED].tolist():
        partner = next(iter(partners[theirs.ends[partners] == ours.ends[arc]].tolist()), None)
        mended = ours.keys.copy()
        mended[arc] = 0 if partner is None else theirs.keys[partner]
        if side.sweep.run(PATHS, mended, backward=True)[0] != theirs.after[0]:
            continue
        if partner is None:
            if with_scores:
                return side.difference(arc, f"{other.name} lacks {side.arc_text(arc)}")
            continue
        if with_scores:
            differs = _arcs_differ(side, arc, other, partner, rules)
        else:  # the fingerprints left out the scores, which must then agree on every arc
            pairs = _pair_arcs(side, Hashes(side.sweep, mended), other)
            differs = pairs is not None and rules.measure(score_errors(side.scores, other.scores[pairs])).equal
        if differs:
            return side.difference(arc, f"{side.arc_text(arc)} stands in place of {other.arc_text(partner)}")
    return None


def _arcs_differ(side: Graph, arc: int, other: Graph, partner: int, rules: ComparisonRules) -> bool:
    if side.hashes(with_scores=False).keys[arc] != other.hashes(with_scores=False).keys[partner]:
        return True
    return bool(score_errors(side.scores[arc], other.scores[partner]) > rules.budget.worst)


def compare_cyclic(a: Fsa, b: Fsa, rules: ComparisonRules) -> Equivalence:
    """Compare trimmed FSAs with a cycle, such as decoding graphs. Their paths cannot be summed, so only arcs count."""
    keys = [arc_keys(fsa, with_scores=True) for fsa in (a, b)]
    if a.num_arcs and b.num_arcs and _unfold_alike(a, b, np.concatenate(keys)):
        return PROVED
    if a.num_arcs == b.num_arcs:
        found = same_arcs(a, b, rules) or same_arcs(_in_walking_order(a), _in_walking_order(b), rules)
        if found:
            return found
    unknown = Equivalence(False, proved=False, message="their arcs differ, and with a cycle only arcs can be compared")
    for name, fsa, ours, theirs in zip(rules.names, (a, b), keys, keys[::-1]):
        unmatched = np.flatnonzero(~np.isin(ours, theirs))
        if len(unmatched):
            arc = unmatched[0]
            number = np.asarray(fsa.attributes["arc"])[arc]
            lone = f"arc {number} of {name} (label {fsa.labels[arc]}, score {fsa.scores[arc]:.7g}) has no twin"
            return dataclasses.replace(unknown, message=f"{unknown.message}: {lone}")
    return unknown


def _unfold_alike(a: Fsa, b: Fsa, keys: np.ndarray) -> bool:
    """Refine colours: states keep one colour for as long as their arcs lead to the same colours."""
    src, dst = np.concatenate([a.src, b.src + a.num_states]), np.concatenate([a.dst, b.dst + a.num_states])
    colours, count = np.ones(a.num_states + b.num_states, np.uint64), 1
    for _ in range(_MOST_ROUNDS):
        np.add.at(colours, src, PATHS.times(colours[dst], keys))
        if colours[0] != colours[a.num_states]:
            return False
        count, earlier = len(np.unique(colours)), count
        if count == earlier:
            return True
    return False


def _in_walking_order(fsa: Fsa) -> Fsa:
    """Renumber states and arcs by a walk from the start that takes each state's arcs by label and output."""
    ranked = np.lexsort((fsa.scores, output_keys(fsa), fsa.labels, fsa.src))
    starts = np.searchsorted(fsa.src[ranked], np.arange(fsa.num_states + 1)).tolist()
    ends, number = fsa.dst[ranked].tolist(), [-1] * fsa.num_states
    walk, steps, number[0] = [0], [], 0
    for state in walk:
        for step in range(starts[state], starts[state + 1]):
            steps.append(step)
            if number[ends[step]] < 0:
                number[ends[step]] = len(walk)
                walk.append(ends[step])
    return fsa.take(ranked[steps], np.array(number), len(walk))
