"""Hashes all the paths from, or to, a state in 64 bits. State numbers, arc order and dead ends do not enter."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from harness.common.formats.lattice import Fsa, Ragged
from harness.common.reference.sweep import Semiring, Sweep

_BITS = 2**64 - 1


def mix(x: Any) -> Any:
    """Apply SplitMix64's finaliser to uint64 arrays or Python integers. It keeps 0, which stands for no path."""
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & _BITS
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & _BITS
    return x ^ (x >> 31)


PATHS = Semiring(0, 1, np.uint64, lambda rest, key: mix((rest * key) & _BITS), lambda a, b: (a + b) & _BITS, np.add)


def output_keys(fsa: Fsa) -> np.ndarray:
    """Hash what each arc emits: 0 for nothing, and the same for a label as for a list of that one label."""
    aux = fsa.attributes.get("aux_labels")
    if aux is None:
        return np.zeros(fsa.num_arcs, np.uint64)
    if not isinstance(aux, Ragged):
        return np.asarray(mix(np.maximum(aux, 0).astype(np.uint64)))
    emitted = aux.values > 0
    splits = np.concatenate([[0], np.cumsum(emitted)])[aux.splits]
    places = np.arange(splits[-1]) - np.repeat(splits[:-1], np.diff(splits))
    sums = np.zeros(splits[-1] + 1, np.uint64)
    np.cumsum(mix((aux.values[emitted] + (places << 32)).astype(np.uint64)), out=sums[1:])
    return np.diff(sums[splits])


def arc_keys(fsa: Fsa, *, with_scores: bool) -> np.ndarray:
    """Hash each arc. A key is odd, so that multiplying by it loses nothing, or 0 for an arc that scores -inf."""
    keys = mix(mix(output_keys(fsa) + 1) + fsa.labels.astype(np.uint32))
    if with_scores:
        with np.errstate(invalid="ignore"):
            scores = np.where(np.isnan(fsa.scores), np.nan, fsa.scores.astype(np.float64) + 0.0)  # one NaN, one zero
        keys = mix(keys ^ scores.view(np.uint64))
    return np.asarray((keys | 1) * (fsa.scores != -np.inf))


def fingerprints(fsas: Sequence[Fsa]) -> list[int | None]:
    """Hash all the paths of each FSA. One with a cycle has no fingerprint."""
    sweep = Sweep(fsas)
    hashes = sweep.run(PATHS, sweep.arrange([arc_keys(fsa, with_scores=True) for fsa in fsas]), backward=True)
    return [None if cyclic else value for value, cyclic in zip(hashes[sweep.starts].tolist(), sweep.cyclic)]
