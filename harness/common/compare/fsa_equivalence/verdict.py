"""The answer for two things, and what counts as another score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np


@dataclass(frozen=True)
class Equivalence:
    equal: bool
    proved: bool = True
    """If not, ``equal`` rests on a sample, or "not equal" means only that no answer was reached."""
    message: str = ""
    path: Mapping[str, Any] | None = None
    """One that differs: which file it is ``in``, and its ``labels``, ``outputs``, ``arcs`` and ``score``."""


PROVED = Equivalence(equal=True)


def slack(a: Any, b: Any, tolerance: float) -> Any:
    return tolerance * (1 + np.maximum(np.abs(a), np.abs(b)))


def beyond(a: Any, b: Any, tolerance: float) -> np.ndarray:
    """Which scores differ by more than rounding. NaN and the infinities must match in place."""
    with np.errstate(invalid="ignore", over="ignore"):
        close = np.isfinite(a) & np.isfinite(b) & (np.abs(a - b) <= slack(a, b, tolerance))
    return np.asarray(~(close | (a == b) | (np.isnan(a) & np.isnan(b))))
