"""Where good turns to bad in an ordered line of candidates, whose first is good and whose last is bad.

The search keeps no state. It looks at what has been seen so far, and says what to run next or what
the answer is, so that it resumes from any record of runs.
"""

from __future__ import annotations

import enum
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.triage.search.belief import Belief

CONFIDENCE = 0.99
MAX_RUNS = 1000
# A version that is not installed yet must promise this many times the information of one that is.
_INSTALL_COST = 4
_FLAKY_PATIENCE = 3


class StepResult(enum.Enum):
    GOOD = "good"
    BAD = "bad"
    UNTESTABLE = "untestable"


GOOD, BAD, UNTESTABLE = StepResult
Tally = Counter[StepResult]


@dataclass(frozen=True)
class BoundaryEstimate:
    last_good: int
    """-1 if the first candidate has failed too. Whatever lies between the two is untestable, or unsettled."""
    first_bad: int
    confidence: float
    failure_rate: float
    """Of the runs from ``first_bad`` on. Below 1, the failure is flaky."""


def next_step(tallies: Sequence[Tally]) -> int | BoundaryEstimate:
    """The candidate to run next, or the answer. At least one run must have been bad."""
    first_bad = next(index for index, tally in enumerate(tallies) if tally[BAD])
    passes, failures = (sum(tally[verdict] for tally in tallies[first_bad:]) for verdict in (GOOD, BAD))
    patience = _FLAKY_PATIENCE if passes else 1
    testable = [
        index
        for index, tally in enumerate(tallies[: first_bad + 1])
        if tally[GOOD] or tally[BAD] or tally[UNTESTABLE] < patience
    ]
    seen = [index for index in range(first_bad + 1) if tallies[index].total()]
    last_good = max((index for index in seen[:-1] if tallies[index][GOOD]), default=-1)
    if not passes:
        if (middle := _middle_of_widest_gap([index for index in seen if index >= last_good])) is not None:
            return middle
        if first_bad and tallies[first_bad].total() < 2:
            return first_bad
    belief = Belief(testable, [tallies[index][GOOD] for index in testable[:-1]] + [passes], failures)
    if belief.in_last >= CONFIDENCE or sum(tally.total() for tally in tallies) >= MAX_RUNS:
        return BoundaryEstimate(last_good, first_bad, belief.in_last, failures / (failures + passes))
    gains = belief.information()
    return max(testable, key=lambda index: gains[index] / (1 if tallies[index].total() else _INSTALL_COST))


def _middle_of_widest_gap(seen: Sequence[int]) -> int | None:
    """Plain halving, which an untestable candidate turns aside to where least is known."""
    low, high = max(itertools.pairwise(seen), key=lambda gap: gap[1] - gap[0], default=(0, 0))
    return (low + high) // 2 if high - low > 1 else None


def find_boundary(tallies: Sequence[Tally], run: Callable[[int], StepResult]) -> BoundaryEstimate:
    """Adds each run to ``tallies``."""
    while isinstance(step := next_step(tallies), int):
        tallies[step][run(step)] += 1
    return step


def gallop(count: int, judge: Callable[[int], StepResult]) -> int | None:
    """A good candidate after the first, tried at 1, 2, 4, 8 and so on: most faults are mended at once."""
    steps = itertools.takewhile(lambda step: step < count - 1, (2**power for power in itertools.count()))
    return next((index for index in (*steps, count - 1) if index > 0 and judge(index) is GOOD), None)
