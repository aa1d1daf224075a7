"""Measures how far apart two numbers are when neither is the reference.

``--tolerance`` bounds this error in ``compare``, ``diff`` and ``bisect``, and a lattice's scores are measured by it.
Against a reference that is known to be right, ``tensors.py`` divides by the size of the reference alone.
"""

from __future__ import annotations

import math

import numpy as np


def relative_error(a: float, b: float) -> float:
    """Return ``|a - b| / max(|a|, |b|)``. NaN equals NaN, and an unmatched NaN or infinity is infinitely far."""
    if math.isfinite(a) and math.isfinite(b) and a != b:
        return abs(a - b) / max(abs(a), abs(b))
    if a == b or (math.isnan(a) and math.isnan(b)):
        return 0.0
    return math.inf


def relative_errors(a: np.ndarray | float, b: np.ndarray | float, floor: float) -> np.ndarray:
    """Return :func:`relative_error` of each pair of elements, with ``floor`` added to what it divides by."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    with np.errstate(all="ignore"):
        errors = np.abs(a - b) / error_scales(a, b, floor)
    return np.where(identical(a, b), 0.0, np.where(np.isnan(errors), np.inf, errors))


def error_scales(a: np.ndarray | float, b: np.ndarray | float, floor: float) -> np.ndarray:
    """Return what the error of each pair is relative to."""
    return np.asarray(floor + np.maximum(np.abs(a), np.abs(b)))


def identical(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Mark the elements that are equal, or NaN on both sides."""
    return np.asarray((a == b) | ((a != a) & (b != b)))


def element_errors(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Measure each element of a tensor by its own size, so that a mask of -1e9 hides nothing.

    An element near zero may be what is left of terms as large as its neighbours. So their mean size, at most 1,
    is added to its own. A single number has no neighbours.
    """
    sizes = capped_sizes(a.astype(np.float64), b.astype(np.float64))
    floor = 0.0
    if sizes.size > 1:
        floor = float(sizes.mean())
    return relative_errors(a, b, floor)


def capped_sizes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Give the size, up to 1, of each pair of elements that are both finite."""
    sizes = np.maximum(np.abs(a), np.abs(b))
    return np.asarray(np.minimum(sizes[np.isfinite(sizes)], 1))
