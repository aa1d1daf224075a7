"""One side of a comparison: an FSA without its dead parts, and the paths through its arcs."""

from __future__ import annotations

import dataclasses
from typing import Any, Sequence

import numpy as np

from harness.common.compare.fsa_equivalence.fingerprints import PATHS, arc_keys, mix
from harness.common.compare.fsa_equivalence.rules import Equivalence
from harness.common.formats.lattice import Fsa
from harness.common.reference.fsa import connect
from harness.common.reference.sweep import Sweep


def numbered(fsa: Fsa) -> Fsa:
    """Keep only the outputs among the attributes, and add ``arc``: each arc's original number, for messages."""
    outputs = {name: values for name, values in fsa.attributes.items() if name == "aux_labels"}
    return dataclasses.replace(fsa, attributes={**outputs, "arc": np.arange(fsa.num_arcs, dtype=np.int32)})


def trimmed(fsa: Fsa) -> Fsa:
    """Keep only the arcs that lie on a path from start to end."""
    sweep = Sweep([fsa])
    if sweep.cyclic[0]:
        return connect(fsa.keeping(np.flatnonzero(fsa.scores != -np.inf)))
    live = sweep.live()
    if len(sweep.order[live]) == fsa.num_arcs and np.count_nonzero(sweep.leaving) == fsa.num_states - 1:
        return fsa  # as a decoder leaves it, and a copy would be large
    return fsa.keeping(np.sort(sweep.order[live]))


class Hashes:
    """For each arc in the sweep's order, its own key; for each state, the hash of the paths before and after it."""

    def __init__(self, sweep: Sweep, keys: np.ndarray) -> None:
        self.keys = keys
        self.before, self.after = (sweep.run(PATHS, keys, backward=way) for way in (False, True))
        self.ends: np.ndarray = mix(self.before[sweep.src] + 1) + self.after[sweep.dst]
        self._src = sweep.src

    def suspects(self, other: Hashes) -> np.ndarray:
        """Return the arcs that the other side lacks, though it has the same paths up to them, likeliest first.

        A changed arc changes ``after`` upstream of it and ``before`` downstream, so it is the last of these.
        """
        reached = np.flatnonzero(np.isin(self.before, other.before)[self._src])
        wanted = self.ends[reached] ^ self.keys[reached]
        return reached[self._occurrences(wanted) > other._occurrences(wanted)][::-1]

    def _occurrences(self, arcs: np.ndarray) -> np.ndarray:
        ordered = self.ends ^ self.keys
        ordered.sort()
        counts = np.searchsorted(ordered, arcs, "right")
        counts -= np.searchsorted(ordered, arcs)
        return counts


class Graph:
    """A trimmed FSA with its best paths. Arcs are numbered in the sweep's order."""

    def __init__(self, fsa: Fsa, name: str) -> None:
        self.fsa, self.name, self.sweep = fsa, name, Sweep([fsa])
        self.scores = self.sweep.scores.astype(np.float64)
        ranked = self._ranked()
        self.arriving, self._entry = self.sweep.best_arcs(ranked)
        self.remaining, self._exit = self.sweep.best_arcs(ranked, backward=True)
        self._hashes: dict[bool, Hashes] = {}

    def _ranked(self) -> np.ndarray:
        return np.nan_to_num(self.scores, posinf=0.0)  # so that even a NaN has a path through it

    def below_best(self) -> np.ndarray:
        """Give, for each arc, how far the best path through it falls short of the best of all."""
        with np.errstate(invalid="ignore"):
            through = self.arriving[self.sweep.src] + self._ranked() + self.remaining[self.sweep.dst]
            return np.asarray(through.max(initial=-np.inf) - through)

    def hashes(self, *, with_scores: bool) -> Hashes:
        if with_scores not in self._hashes:
            keys = self.sweep.arrange([arc_keys(self.fsa, with_scores=with_scores)])
            self._hashes[with_scores] = Hashes(self.sweep, keys)
        return self._hashes[with_scores]

    def pruned(self, beam: float) -> Graph:
        """Keep only the arcs that lie on a path within ``beam`` of the best."""
        return Graph(trimmed(self.fsa.keeping(np.sort(self.sweep.order[self.below_best() < beam]))), self.name)

    def best_path(self, weights: np.ndarray) -> list[int]:
        """Return the path whose arcs have the largest sum of these weights."""
        return self.sweep.follow(self.sweep.best_arcs(weights)[1], self.sweep.num_states - 1)

    def through(self, arc: int) -> list[int]:
        """Return the best path that takes this arc."""
        before = self.sweep.follow(self._entry, int(self.sweep.src[arc]))
        return [*before, arc, *self.sweep.follow(self._exit, int(self.sweep.dst[arc]), backward=True)]

    def outputs(self, arcs: Sequence[int]) -> list[tuple[int, ...]]:
        own = self.sweep.own_arcs(0, arcs)
        emitting = {name: values[own] for name, values in self.fsa.attributes.items()}
        return dataclasses.replace(self.fsa, src=own, attributes=emitting).outputs()

    def describe(self, path: Sequence[int]) -> dict[str, Any]:
        own, score = self.sweep.own_arcs(0, path), sum(self.scores[list(path)].tolist())
        return {
            "in": self.name,
            "labels": [label for label in self.fsa.labels[own].tolist() if label not in (0, -1)],
            "outputs": [label for output in self.outputs(path) for label in output],
            "arcs": self.fsa.attributes["arc"][own].tolist(),
            "score": score if np.isfinite(score) else None,
        }

    def arc_text(self, arc: int) -> str:
        own = self.sweep.order[arc]
        output = ""
        if "aux_labels" in self.fsa.attributes:
            output = f", output {list(self.outputs([arc])[0])}"
        number = np.asarray(self.fsa.attributes["arc"])[own]
        return f"arc {number} of {self.name} (label {self.fsa.labels[own]}{output}, score {self.scores[arc]:.7g})"

    def difference(self, arc: int, message: str) -> Equivalence:
        return Equivalence(False, message=message, path=self.describe(self.through(arc)))
