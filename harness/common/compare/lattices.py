"""Lattices by meaning: the same label and output sequences, with the same scores.

Two FSAs that differ only in state numbers and arc order are compared arc by arc, which proves
them equal. Otherwise each gives witnesses, best paths that between them use every live arc, and each
witness's sequences must score the same in both. That covers every arc but samples the paths.
"""

from __future__ import annotations

import heapq
import math
from typing import Iterator, Tuple

import numpy as np

from harness.common.compare.budget import Budget, Deviation
from harness.common.formats.lattice import Fsa, Lattice
from harness.common.reference import fsa as oracle

Sequences = Tuple[Tuple[int, ...], Tuple[int, ...]]
_UNROUNDED = Budget(mean=1e-14, worst=1e-14)


def compare_lattices(got: Lattice, want: Lattice, budget: Budget | None) -> Deviation:
    if len(got.fsas) != len(want.fsas):
        return Deviation(fault=f"{len(got.fsas)} FSAs, expected {len(want.fsas)}")
    worst = Deviation()
    for index, (ours, theirs) in enumerate(zip(got.fsas, want.fsas)):
        finding = _compare(ours, theirs, budget or _UNROUNDED, f"FSA {index}")
        if finding.fault:
            return finding
        worst = max(worst, finding, key=lambda found: found.used)
    return worst


def _compare(got: Fsa, want: Fsa, budget: Budget, name: str) -> Deviation:
    by_arc = _compare_arcs(got, want, budget, name)
    if by_arc.fault:
        by_arc = _compare_arcs(_canonical(got), _canonical(want), budget, name)
    if not by_arc.fault:
        return by_arc
    for fsa in (got, want):
        if (np.isnan(fsa.scores) | (fsa.scores == math.inf)).any():
            return Deviation(fault=f"{name} differs, and has scores that are NaN or +inf")
    try:
        return _compare_witnesses(_Paths(got), _Paths(want), budget, name)
    except oracle.Cyclic:
        return Deviation(fault=f"{by_arc.fault} (with a cycle, only arcs can be compared)")


def _canonical(fsa: Fsa) -> Fsa:
    """What the start reaches, in the order of a walk that takes each state's arcs by label and output."""
    if not fsa.num_arcs:
        return fsa
    first_output = np.array([output[0] if output else 0 for output in fsa.outputs()])
    ranked = np.lexsort((fsa.scores, first_output, fsa.labels, fsa.src))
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


def _compare_arcs(got: Fsa, want: Fsa, budget: Budget, name: str) -> Deviation:
    finite = np.isfinite(want.scores)
    same = all(np.array_equal(getattr(got, part), getattr(want, part)) for part in ("src", "dst", "labels"))
    if not (same and got.outputs() == want.outputs() and np.array_equal(np.isfinite(got.scores), finite)):
        return Deviation(fault=f"{name} has other arcs")
    if not np.array_equal(np.nan_to_num(np.sign(got.scores[~finite])), np.nan_to_num(np.sign(want.scores[~finite]))):
        return Deviation(fault=f"{name} has other infinite scores")
    if not finite.any():
        return Deviation()
    exact = want.scores[finite].astype(np.float64)
    errors = np.abs(got.scores[finite] - exact) / (1 + np.abs(exact))
    return Deviation.measured(float(errors.mean()), float(errors.max()), budget, f"{name} has other scores")


def _compare_witnesses(got: _Paths, want: _Paths, budget: Budget, name: str) -> Deviation:
    # Pruning may drop a sequence's weaker paths, so only its best one can be held to account.
    plus = oracle.log_add if budget.beam is None else max
    errors, worst, where = [], -1.0, ""
    for sequences, magnitude in {**dict(want.witnesses(budget.beam)), **dict(got.witnesses(budget.beam))}.items():
        ours, theirs = got.score(sequences, plus), want.score(sequences, plus)
        errors.append(abs(ours - theirs) / magnitude)
        if errors[-1] > worst:
            path = f"the path with labels {_shorten(sequences[0])} and outputs {_shorten(sequences[1])}"
            if errors[-1] == math.inf:
                return Deviation(fault=f"{name} {'lacks' if ours < theirs else 'should not have'} {path}")
            worst, where = errors[-1], f"in {name}, {path} scores {ours:.9g}, expected {theirs:.9g}"
    return Deviation.measured(sum(errors) / len(errors), worst, budget, where) if errors else Deviation()


def _shorten(labels: tuple[int, ...]) -> str:
    shown = " ".join(map(str, labels[:24]))
    return f"[{shown}]" if len(labels) <= 24 else f"[{shown} and {len(labels) - 24} more]"


class _Paths:
    """The paths of an acyclic FSA. Epsilons, on either side, are no part of a sequence."""

    def __init__(self, fsa: Fsa) -> None:
        self._fsa = fsa = oracle.top_sort(fsa)
        self._labels, self._outputs = fsa.labels.tolist(), fsa.outputs()
        self._dst, self._scores = fsa.dst.tolist(), fsa.scores.tolist()
        self._arcs: dict[tuple[int, int], list[int]] = {}
        for arc, key in enumerate(zip(fsa.src.tolist(), self._labels)):
            self._arcs.setdefault(key, []).append(arc)

    def witnesses(self, beam: float | None) -> Iterator[tuple[Sequences, float]]:
        """Each witness's sequences, and the size of the numbers that its score adds up."""
        if not self._labels:
            return
        paths = oracle.BestPaths(self._fsa)
        cutoff = -math.inf if beam is None else paths.scores.max() - beam
        covered: set[int] = set()
        for arc in np.argsort(paths.scores).tolist():
            if arc not in covered and paths.scores[arc] > cutoff:
                path = paths.through(arc)
                covered.update(path)
                labels = tuple(self._labels[step] for step in path if self._labels[step])
                outputs = tuple(label for step in path for label in self._outputs[step])
                yield (labels, outputs), sum(1 + abs(self._scores[step]) for step in path)

    def score(self, sequences: Sequences, plus: oracle.Plus) -> float:
        """The score of all paths that read these labels and write these outputs."""
        labels, outputs = sequences
        scores, pending = {(0, 0, 0): 0.0}, [(0, 0, 0)]
        while pending:
            state, read, written = here = heapq.heappop(pending)  # lowest first: they are sorted
            for label in (0, *labels[read : read + 1]):
                for arc in self._arcs.get((state, label), ()):
                    output = self._outputs[arc]
                    if outputs[written : written + len(output)] != output:
                        continue
                    there = (self._dst[arc], read + (label != 0), written + len(output))
                    if there not in scores:
                        heapq.heappush(pending, there)
                    scores[there] = plus(scores.get(there, -math.inf), scores[here] + self._scores[arc])
        return scores.get((self._fsa.num_states - 1, len(labels), len(outputs)), -math.inf)
