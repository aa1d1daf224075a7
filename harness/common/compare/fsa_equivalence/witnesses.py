"""Compares two unlike graphs by paths of each, whose label and output sequences must score the same in both."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Any, Iterator, Mapping

import numpy as np

from harness.common.compare.fsa_equivalence.graph import Graph
from harness.common.compare.fsa_equivalence.rules import EXACT, PROVED, ComparisonRules, Equivalence
from harness.common.formats.lattice import as_ragged
from harness.common.reference.sweep import BEST, TOTAL

# The work that one pair may take, in arcs looked at: this keeps the time linear.
_LEAST_STEPS, _STEPS_PER_ARC = 500_000, 4
_SUSPECTS_TRIED = 8
_MOST_PATHS_LISTED = 500


def compare_witnesses(a: Graph, b: Graph, rules: ComparisonRules) -> Equivalence:
    """Score best paths that between them use every arc within the beam, and then all paths together.

    Where the paths are few, each one is scored, and "equal" is then proved too.
    """
    if not all(np.isfinite(side.scores).all() for side in (a, b)):
        return Equivalence(False, False, "the graphs differ, and with NaN or +inf no paths can be summed")
    scorer, beam = Scorer(a, b, rules), rules.budget.beam or math.inf
    errors: list[float] = []
    covered = 0

    def error_of(scores: list[float], side: Graph, arcs: list[int]) -> float:
        error = abs(scores[0] - scores[1]) / float((1 + np.abs(side.scores[arcs])).sum())
        return max(0.0, error - EXACT.worst)

    def differing(what: str, scores: list[float]) -> str:
        return f"{what} score {scores[0]:.9g} in {a.name} and {scores[1]:.9g} in {b.name}"

    witnesses = _witnesses(a, b, beam)
    complete = beam == math.inf and _has_few_paths(a) and _has_few_paths(b)
    if complete:
        witnesses = itertools.chain(witnesses, _all_paths(a), _all_paths(b))
    for side, arcs, newly_covered in witnesses:
        path = side.describe(arcs)
        scores = scorer.scores(path)
        if scores is None:
            complete = False
            break
        if min(scores) == -math.inf:
            return Equivalence(False, message=f"only {side.name} has a path with these sequences", path=path)
        errors.append(error_of(scores, side, arcs))
        if errors[-1] > rules.budget.worst:
            return rules.measure(np.array(errors), Equivalence(False, True, differing("these sequences", scores), path))
        covered += newly_covered
    if complete:
        return rules.measure(np.array(errors), PROVED)
    if not covered:
        return Equivalence(False, False, "the graphs differ, and their paths are too many to sum")
    totals = [float(side.sweep.run(scorer.semiring, side.scores)[-1]) for side in (a, b)]
    if error_of(totals, a, a.through(int(a.below_best().argmin()))) > rules.budget.worst:
        return Equivalence(False, message=differing("all paths together", totals))
    sample = f"{len(errors):,} paths that use {covered:,} of their {len(a.scores) + len(b.scores):,} live arcs"
    sampled = Equivalence(True, False, f"the graphs differ; their totals agree, and so do {sample}")
    return rules.measure(np.array(errors), sampled)


def _witnesses(a: Graph, b: Graph, beam: float) -> Iterator[tuple[Graph, list[int], int]]:
    """Yield paths through the likeliest culprits, and then from each side in turn, with how many arcs each adds."""
    for side, other in ((a, b), (b, a)):
        suspects = side.hashes(with_scores=False).suspects(other.hashes(with_scores=False))
        for arc in suspects[side.below_best()[suspects] < beam][:_SUSPECTS_TRIED].tolist():
            yield side, side.through(arc), 0
    for pair in itertools.zip_longest(_covering(a, beam), _covering(b, beam)):
        yield from filter(None, pair)


def _covering(side: Graph, beam: float) -> Iterator[tuple[Graph, list[int], int]]:
    unused = side.below_best() < beam
    for arc in np.random.RandomState(0).permutation(len(unused)).data:
        if unused[arc]:
            path = side.through(arc)
            yield side, path, int(unused[path].sum())
            unused[path] = False


def _has_few_paths(side: Graph) -> bool:
    return bool(side.sweep.run(TOTAL, np.zeros(len(side.scores)))[-1] <= math.log(_MOST_PATHS_LISTED))


def _all_paths(side: Graph) -> Iterator[tuple[Graph, list[int], int]]:
    table = _Table(side)
    path: list[int] = []
    pending = [(arc, 0) for arc in table.arcs_from(0)]
    while pending:
        arc, depth = pending.pop()
        path[depth:] = [arc]
        onward = table.arcs_from(table.dst[arc])
        pending += [(following, depth + 1) for following in onward]
        if not onward:
            yield side, list(path), 0


class Scorer:
    """Scores a path's label and output sequences in both graphs. Epsilons are no part of either sequence."""

    def __init__(self, a: Graph, b: Graph, rules: ComparisonRules) -> None:
        self.semiring = BEST if rules.best_only else TOTAL
        self._tables = [_Table(a), _Table(b)]
        self._steps_left = _LEAST_STEPS + _STEPS_PER_ARC * (len(a.scores) + len(b.scores))
        self._exhaustive = rules.exhaustive

    def scores(self, path: Mapping[str, Any]) -> list[float] | None:
        """Return the score in each graph, or None once the work that is allowed has been spent."""
        scores = [self._score(table, [*path["labels"], -1], path["outputs"]) for table in self._tables]
        if self._is_spent():
            return None
        return scores

    def gap(self, path: Mapping[str, Any]) -> float:
        """Return how far apart the two scores are known to be."""
        scores = self.scores(path)
        if not scores:
            return 0.0
        return abs(scores[0] - scores[1])

    def _is_spent(self) -> bool:
        return self._steps_left < 0 and not self._exhaustive

    def _score(self, table: _Table, labels: list[int], outputs: list[int]) -> float:
        scores, pending = {(0, 0, 0, 0): 0.0}, [(0, 0, 0, 0)]
        while pending and not self._is_spent():
            _, state, read, written = here = heapq.heappop(pending)
            score = scores.pop(here)  # nothing leads back to it
            if (read, written) == (len(labels), len(outputs)):
                return score
            self._steps_left -= table.leaving[state]
            for arc in table.arcs_from(state):
                label = table.labels[arc]
                if label and label != labels[read]:
                    continue
                output = [word for word in table.emitted[table.splits[arc] : table.splits[arc + 1]] if word > 0]
                if outputs[written : written + len(output)] == output:
                    there = (table.first[table.dst[arc]], table.dst[arc], read + (label != 0), written + len(output))
                    if there not in scores:
                        heapq.heappush(pending, there)
                    scores[there] = self.semiring.plus(scores.get(there, -math.inf), score + table.scores[arc])
        return -math.inf


class _Table:
    """A graph's columns as memory views, which a plain loop reads far faster than arrays."""

    def __init__(self, graph: Graph) -> None:
        sweep = graph.sweep
        # A state's arcs lie together in the sweep, and before those of any state that they lead to.
        first = np.full(sweep.num_states, len(sweep.src))
        starts = np.flatnonzero(np.diff(sweep.src, prepend=-1))
        first[sweep.src[starts]] = starts
        self.first, self.leaving, self.dst = first.data, sweep.leaving.data, sweep.dst.data
        self.labels, self.scores = sweep.arrange([graph.fsa.labels]).data, graph.scores.data
        aux = graph.fsa.attributes.get("aux_labels", np.zeros(len(sweep.src), np.int32))[sweep.order]
        outputs = as_ragged(aux)
        self.splits, self.emitted = outputs.splits.data, outputs.values.data

    def arcs_from(self, state: int) -> range:
        return range(self.first[state], self.first[state] + self.leaving[state])
