"""Compares two arrays of floats, or two recordings, a block at a time so that their size costs no memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from harness.common.compare.fsa_equivalence import Equivalence
from harness.common.compare.relative_error import capped_sizes, identical, relative_errors
from harness.readers.audio import AudioFile

Block = tuple[int, np.ndarray, np.ndarray]
"""Where a stretch begins in the flattened arrays, and that stretch of each."""
_BLOCK = 2**15


def compare_floats(a: np.ndarray, b: np.ndarray, tolerance: float) -> Equivalence | None:
    """Say how two arrays of one shape differ, if they do."""

    def blocks() -> Iterator[Block]:
        for start in range(0, a.size, _BLOCK):
            yield start, a.flat[start : start + _BLOCK], b.flat[start : start + _BLOCK]

    if a.flags.c_contiguous and b.flags.c_contiguous and np.array_equal(a, b):
        return None
    return _compare_blocks(blocks, a.shape, tolerance)


def compare_audio(a: AudioFile, b: AudioFile, tolerance: float) -> Equivalence | None:
    if a.sample_rate != b.sample_rate:
        return Equivalence(False, message=f"{a.sample_rate:,} Hz in A and {b.sample_rate:,} Hz in B")
    if a.shape != b.shape:
        return Equivalence(False, message=f"shape {a.shape}, expected {b.shape}")

    def blocks() -> Iterator[Block]:
        start = 0
        for ours, theirs in zip(a.blocks(_BLOCK), b.blocks(_BLOCK), strict=True):
            for channel in range(len(ours)):
                yield channel * a.shape[-1] + start, ours[channel], theirs[channel]
            start += ours.shape[1]

    return _compare_blocks(blocks, a.shape, tolerance)


def _compare_blocks(
    blocks: Callable[[], Iterator[Block]], shape: tuple[int, ...], tolerance: float
) -> Equivalence | None:
    """Measure each element as ``element_errors`` does."""
    total, count, is_identical = 0.0, 0, True
    for _, a, b in blocks():
        sizes = capped_sizes(a, b)
        total, count = total + float(sizes.sum(dtype=np.float64)), count + sizes.size
        is_identical = is_identical and bool(identical(a, b).all())
    if is_identical:
        return None
    floor = total / count if count > 1 else 0.0
    wrong, worst, largest = 0, 0.0, ""
    for start, a, b in blocks():
        errors = relative_errors(a, b, floor)
        wrong += int((errors > tolerance).sum())
        place = int(errors.argmax())
        if errors[place] > worst:
            worst, index = float(errors[place]), list(map(int, np.unravel_index(start + place, shape)))
            largest = f"the largest error is {worst:.2g}, at {index}: {a[place]:.9g} in A and {b[place]:.9g} in B"
    if not wrong:
        return None
    return Equivalence(False, message=f"{largest}; {wrong:,} of {int(np.prod(shape)):,} elements differ", worst=worst)
