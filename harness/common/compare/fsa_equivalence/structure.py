"""Exact answers for two FSAs that are nearly the same graph. Each gives None where it cannot tell."""

from __future__ import annotations

import numpy as np

from harness.common.compare.fsa_equivalence.fingerprints import PATHS
from harness.common.compare.fsa_equivalence.graph import Graph, Hashes
from harness.common.compare.fsa_equivalence.verdict import PROVED, Equivalence, beyond, slack

_SUSPECTS_TRIED = 3


def one_arc_apart(a: Graph, b: Graph, tolerance: float) -> Equivalence | None:
    """If mending one arc gives the other's fingerprint, they differ, however little weight its paths have.

    No other path can make up for it, since all the others are the same.
    """
    for with_scores in (True, False):
        for one, other in ((a, b), (b, a)):
            ours, theirs = (side.hashes(with_scores=with_scores) for side in (one, other))
            if ours.after[0] == theirs.after[0]:
                return PROVED if with_scores else None
            suspects, partners = ours.suspects(theirs), theirs.suspects(ours)
            for arc in suspects[:_SUSPECTS_TRIED].tolist():
                partner = next(iter(partners[theirs.ends[partners] == ours.ends[arc]].tolist()), None)
                mended = ours.keys.copy()
                mended[arc] = 0 if partner is None else theirs.keys[partner]
                if one.sweep.run(PATHS, mended, backward=True)[0] != theirs.after[0]:
                    continue
                if partner is None:
                    if with_scores:
                        return one.difference(arc, f"{other.name} lacks {one.arc_text(arc)}")
                elif _is_a_change(one, other, arc, partner, tolerance, None if with_scores else mended):
                    return one.difference(arc, f"{one.arc_text(arc)} stands in place of {other.arc_text(partner)}")
    return None


def _is_a_change(one: Graph, other: Graph, arc: int, partner: int, tolerance: float, mended: np.ndarray | None) -> bool:
    """``mended`` is given where the fingerprints left out the scores: these must then agree on all the paths."""
    if mended is not None:
        return same_graph(one, other, tolerance, Hashes(one.sweep, mended)) is PROVED
    alike = one.hashes(with_scores=False).keys[arc] == other.hashes(with_scores=False).keys[partner]
    return not alike or bool(beyond(one.scores[arc], other.scores[partner], tolerance))


def same_graph(a: Graph, b: Graph, tolerance: float, mended: Hashes | None = None) -> Equivalence | None:
    """Pairs the arcs, and then holds every path to account at once. Weight may move along a path."""
    ours, our_shape = _in_order(a, mended or a.hashes(with_scores=False))
    theirs, their_shape = _in_order(b, b.hashes(with_scores=False))
    if not all(map(np.array_equal, our_shape, their_shape)):
        return None
    partner = np.empty_like(theirs)
    partner[ours] = theirs
    own, other = a.scores, b.scores[partner]
    changed = beyond(own, other, tolerance)
    if not changed.any():
        return PROVED
    for arc in np.flatnonzero(changed & ~(np.isfinite(own) & np.isfinite(other)))[:1].tolist():
        return a.difference(arc, f"{a.arc_text(arc)} stands in place of {b.arc_text(partner[arc])}")
    own, other = np.where(changed, own, 0), np.where(changed, other, 0)
    for sign in (1, -1):
        excess, entry = a.sweep.best_arcs(sign * (own - other) - changed * slack(own, other, tolerance))
        if excess[-1] > 0:
            path = a.sweep.follow(entry, len(excess) - 1)
            arc = path[int(np.abs(own - other)[path].argmax())]
            message = (
                f"the same graph, but a path scores {a.scores[path].sum():.9g} in A and "
                f"{b.scores[partner[path]].sum():.9g} in B; {int(changed.sum()):,} arcs have other scores, "
                f"such as {a.arc_text(arc)} and {b.arc_text(partner[arc])}"
            )
            return Equivalence(False, message=message, path=a.describe(path))
    return PROVED


def _in_order(graph: Graph, hashes: Hashes) -> tuple[np.ndarray, list[np.ndarray]]:
    """Its arcs in an order that does not depend on the file's, and their ends and labels in that order."""
    rank = np.argsort(np.lexsort((graph.arriving + graph.remaining, hashes.before, hashes.after)))
    shape = [hashes.keys, rank[graph.sweep.dst], rank[graph.sweep.src]]
    order = np.lexsort((graph.scores, *shape))
    return order, [column[order] for column in shape]
