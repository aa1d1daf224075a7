"""Searching one ordered line of candidates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.common.errors import NotRun
from harness.stacks.uv import Unreachable
from harness.triage.bisect.judges import ANOTHER_FAILURE, BadEndPasses, GoodEndFails, Inconclusive, Judge
from harness.triage.bisect.trial_runner import Step, key_of
from harness.triage.search.boundary import BAD, UNTESTABLE, BoundaryEstimate, StepResult, Tally, find_boundary, gallop

_SECOND_LOOKS = 6


@dataclass
class Candidate:
    label: str
    make: Callable[[], Step]
    date: str | None = None
    obstacle: str | None = None

    @cached_property
    def step(self) -> Step | None:
        """Resolved only when the search comes to it. None if it does not resolve."""
        try:
            return self.make()
        except Unreachable:
            raise
        except NotRun as obstacle:
            self.obstacle = str(obstacle)
            return None


@dataclass(frozen=True)
class Boundary:
    good: Candidate
    bad: Candidate
    hidden: dict[str, str]
    """The candidates between the two, and why each could not be tested."""
    boundary: BoundaryEstimate


class Searcher:
    def __init__(self, judge: Judge, say: Callable[[str], None]) -> None:
        self.judge, self.say = judge, say

    def check_ends(self, good: Step, bad: Step) -> None:
        if fault := self.judge.check_good_end(good):
            raise self.refusal(good, bad, fault)
        self.judge.check_bad_end(bad)

    def refusal(self, good: Step, bad: Step, fault: str) -> Inconclusive:
        """The good end has failed. The bad end shows what to make of that."""
        self.judge.patience = 1
        try:
            self.judge.check_bad_end(bad)
        except Inconclusive as other:
            swapped = "; the bad end passes, so perhaps they are swapped" if isinstance(other, BadEndPasses) else ""
            return Inconclusive(f"the good end is not good: {fault}{swapped}")
        both = self.judge.is_like_the_bad_end(good)
        return Inconclusive(f"both ends are bad: {fault}" if both else f"the good end fails in another way: {fault}")

    def settle(self, name: str, step: Step | None, obstacle: str | None = None) -> StepResult:
        verdict = self.judge.settle(step) if step else UNTESTABLE
        detail = self.judge.details.get(key_of(step)) if step else obstacle
        self.say(f"{name}: {_shown(verdict, detail)}")
        return verdict

    def cross(self, name: str, line: Sequence[Candidate]) -> Boundary:
        """The first is good and the last is bad, and both have run."""
        tallies = [
            Tally(self.judge.tallies[key_of(one.step)]) if "step" in vars(one) and one.step else Tally() for one in line
        ]

        def run(index: int) -> StepResult:
            candidate = line[index]
            verdict = self.judge.judge(candidate.step) if candidate.step else UNTESTABLE
            seen = [Tally(tally) for tally in tallies]
            seen[index][verdict] += 1
            again = f", run {seen[index].total()}" if tallies[index].total() else ""
            self.say(
                f"{name} {candidate.label}{again}: {_shown(verdict, self._detail(candidate))}; {_left(line, seen)}"
            )
            return verdict

        self.say(f"{name}: {_left(line, tallies)}")
        found = find_boundary(tallies, run)
        between = range(found.last_good + 1, found.first_bad)
        if odd := [index for index in between if (self._detail(line[index]) or "").startswith(ANOTHER_FAILURE)]:
            # A failure may take several forms by chance, of which the bad end has shown only one so far.
            for index in [len(line) - 1] * _SECOND_LOOKS + odd[-2:] * (_SECOND_LOOKS // 2):
                if index not in odd or not tallies[index][BAD]:
                    tallies[index][run(index)] += 1
            found = find_boundary(tallies, run)
        if found.last_good < 0:
            raise GoodEndFails("both ends are bad: the failure is flaky, and has shown at the good end too")
        hidden = {one.label: self._detail(one) or "not settled" for one in line[found.last_good + 1 : found.first_bad]}
        return Boundary(line[found.last_good], line[found.first_bad], hidden, found)

    def cross_back(self, name: str, line: Sequence[Candidate]) -> Boundary | None:
        """The first is bad, and some other may be good."""
        index = gallop(len(line), lambda at: self.settle(f"{name} {line[at].label}", line[at].step, line[at].obstacle))
        return None if index is None else self.cross(name, line[index::-1])

    def _detail(self, candidate: Candidate) -> str | None:
        return self.judge.details.get(key_of(candidate.step)) if candidate.step else candidate.obstacle


def _shown(verdict: StepResult, detail: str | None) -> str:
    return f"{verdict.value} ({detail[:200]})" if detail else verdict.value


def _left(line: Sequence[Candidate], tallies: Sequence[Tally]) -> str:
    high = next(index for index, tally in enumerate(tallies) if tally[BAD])
    low = max((index for index in range(high) if tallies[index][StepResult.GOOD]), default=0)
    return f"between {line[low].label} and {line[high].label}, {max(high - low - 1, 0)} left"
