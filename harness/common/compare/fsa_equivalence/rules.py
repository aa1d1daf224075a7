"""What a comparison of two FSAs is asked, what it answers, and how it measures the error of a score."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Mapping

import numpy as np

from harness.common.compare.budget import Budget

EXACT = Budget(mean=1e-14, worst=1e-14)
"""Allows only for float64 sums that are taken in another order."""


@dataclass(frozen=True)
class Equivalence:
    equal: bool
    proved: bool = True
    """If not, "equal" rests on a sample, and "not equal" means only that no answer was reached."""
    message: str = ""
    path: Mapping[str, Any] | None = None
    """A path that differs: which side it is ``in``, and its ``labels``, ``outputs``, ``arcs`` and ``score``."""
    mean: float = field(default=0.0, compare=False)
    worst: float = field(default=0.0, compare=False)
    """The errors of the scores that were compared."""


PROVED = Equivalence(equal=True)


@dataclass(frozen=True)
class ComparisonRules:
    budget: Budget
    names: tuple[str, str] = ("A", "B")
    """What messages call the two sides."""
    tropical: bool = False
    """A sequence scores as its best path does, and not as the sum of all its paths."""
    exhaustive: bool = False
    """The witnesses must use every arc, however long that takes."""

    @property
    def best_only(self) -> bool:
        """Pruning may drop a sequence's weaker paths, so under a beam only its best one can be judged."""
        return self.tropical or self.budget.beam is not None

    def measure(self, errors: np.ndarray, found: Equivalence = PROVED) -> Equivalence:
        """Add the errors' mean and maximum to an answer, which becomes "not equal" if either is over budget."""
        if not len(errors):
            return found
        found = dataclasses.replace(found, mean=float(errors.mean()), worst=float(errors.max()))
        if found.equal and (found.mean > self.budget.mean or found.worst > self.budget.worst):
            return Equivalence(False, True, "the scores are a little off throughout", None, found.mean, found.worst)
        return found


def score_sizes(a: Any, b: Any) -> np.ndarray:
    """Return what the error between two scores is relative to."""
    return np.asarray(1 + np.maximum(np.abs(a), np.abs(b)))


def score_errors(a: Any, b: Any) -> np.ndarray:
    """Return the relative error of each score. It is infinite where a NaN or an infinity is not matched."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.abs(a - b) / score_sizes(a, b)
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0.0, np.where(np.isnan(errors), np.inf, errors))
