"""For two unlike graphs: paths of each, whose label and output sequences must score the same in both."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Any, Iterator, Mapping

import numpy as np

from harness.common.compare.fsa_equivalence.graph import Graph
from harness.common.compare.fsa_equivalence.verdict import Equivalence
from harness.common.formats.lattice import Ragged
from harness.common.reference.sweep import TOTAL

# The work that one pair may take, in arcs looked at: this keeps the time linear.
_LEAST_STEPS, _STEPS_PER_ARC = 500_000, 4
_SUSPECTS_TRIED = 8


class _OutOfSteps(Exception):
    pass


def compare_witnesses(a: Graph, b: Graph, tolerance: float) -> Equivalence:
    if not all(np.isfinite(side.scores).all() for side in (a, b)):
        return Equivalence(
            False, proved=False, message="the graphs differ, and with NaN or +inf no paths can be summed"
        )
    arcs = len(a.scores) + len(b.scores)
    steps = iter(range(_LEAST_STEPS + _STEPS_PER_ARC * arcs))
    scorers, covered, tried = [_Scorer(a, steps), _Scorer(b, steps)], 0, 0
    try:
        for witness in itertools.chain(*(_first_suspects(*pair) for pair in ((a, b), (b, a))), _covering(a, b)):
            side, arcs_taken, newly_covered = witness
            path = side.describe(arcs_taken)
            ours, theirs = (scorer.total(path) for scorer in scorers)
            if abs(ours - theirs) > (tolerance + 1e-14) * (1 + np.abs(side.scores[arcs_taken])).sum():
                if min(ours, theirs) == -math.inf:
                    return Equivalence(False, message=f"only {side.name} has a path with these sequences", path=path)
                return Equivalence(
                    False, message=f"these sequences score {ours:.9g} in A and {theirs:.9g} in B", path=path
                )
            covered, tried = covered + newly_covered, tried + 1
    except _OutOfSteps:
        if not covered:
            return Equivalence(False, proved=False, message="the graphs differ, and their paths are too many to sum")
    ours, theirs = (float(side.sweep.run(TOTAL, side.scores)[-1]) for side in (a, b))
    best = a.through(int((a.arriving[a.sweep.src] + a.scores + a.remaining[a.sweep.dst]).argmax()))
    if abs(ours - theirs) > (tolerance + 1e-14) * (1 + np.abs(a.scores[best])).sum():
        return Equivalence(False, message=f"all paths together score {ours:.9g} in A and {theirs:.9g} in B")
    sample = f"{tried:,} paths that use {covered:,} of their {arcs:,} live arcs"
    return Equivalence(True, proved=False, message=f"the graphs differ; their totals agree, and so do {sample}")


def _first_suspects(one: Graph, other: Graph) -> Iterator[tuple[Graph, list[int], int]]:
    suspects = one.hashes(with_scores=False).suspects(other.hashes(with_scores=False))
    return ((one, one.through(arc), 0) for arc in suspects[:_SUSPECTS_TRIED].tolist())


def _covering(a: Graph, b: Graph) -> Iterator[tuple[Graph, list[int], int]]:
    """Paths that between them use every arc, from each side in turn, with how many arcs each adds."""

    def paths(side: Graph) -> Iterator[tuple[Graph, list[int], int]]:
        fresh = np.ones(len(side.scores), bool)
        for arc in np.random.RandomState(0).permutation(len(fresh)).data:
            if fresh[arc]:
                path = side.through(arc)
                yield side, path, int(fresh[path].sum())
                fresh[path] = False

    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(paths(a), paths(b))))


class _Scorer:
    def __init__(self, graph: Graph, steps: Iterator[int]) -> None:
        sweep, self._steps = graph.sweep, steps
        # A state's arcs lie together in the sweep, and before those of any state that they lead to.
        first = np.full(sweep.num_states, len(sweep.src))
        starts = np.flatnonzero(np.diff(sweep.src, prepend=-1))
        first[sweep.src[starts]] = starts
        self._first, self._leaving, self._dst = first.data, sweep.leaving.data, sweep.dst.data
        self._labels, self._scores = sweep.arrange([graph.fsa.labels]).data, graph.scores.data
        aux = graph.fsa.attributes.get("aux_labels", np.zeros(len(sweep.src), np.int32))[sweep.order]
        self._outputs = aux if isinstance(aux, Ragged) else Ragged(np.arange(len(aux) + 1), aux)

    def total(self, path: Mapping[str, Any]) -> float:
        """Of all paths that read these labels and write these outputs. Epsilons are no part of either."""
        labels, outputs = [*path["labels"], -1], path["outputs"]
        splits, emitted = self._outputs.splits.data, self._outputs.values.data
        scores, pending = {(0, 0, 0, 0): 0.0}, [(0, 0, 0, 0)]
        while pending:
            first, state, read, written = here = heapq.heappop(pending)
            if (read, written) == (len(labels), len(outputs)):
                return scores[here]
            for arc in range(first, first + self._leaving[state]):
                if next(self._steps, None) is None:
                    raise _OutOfSteps
                label = self._labels[arc]
                if label and label != labels[read]:
                    continue
                output = [one for one in emitted[splits[arc] : splits[arc + 1]] if one > 0]
                if outputs[written : written + len(output)] == output:
                    there = (self._first[self._dst[arc]], self._dst[arc], read + (label != 0), written + len(output))
                    if there not in scores:
                        heapq.heappush(pending, there)
                    scores[there] = TOTAL.plus(scores.get(there, -math.inf), scores[here] + self._scores[arc])
        return -math.inf
