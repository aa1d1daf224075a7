"""Judges a step good, bad or untestable, by the bad end's failure or by a number that the test prints."""

from __future__ import annotations

import abc
import collections
import math
import re
import statistics
from dataclasses import dataclass

from harness.common.records.result import COLLECTION, Result
from harness.runner.trial import Trial, hang_timeout
from harness.triage.bisect.trial_runner import Run, Step, TrialRunner, key_of
from harness.triage.search.boundary import BAD, GOOD, UNTESTABLE, StepResult, Tally, needs_another_run
from harness.triage.search.failures import failures_in, matches, why_untested


@dataclass(frozen=True)
class Observation:
    """What one run of a step showed."""

    result: StepResult
    detail: str = ""
    is_another_failure: bool = False

    def __str__(self) -> str:
        return f"{self.result.value} ({self.detail[:200]})" if self.detail else self.result.value


class Inconclusive(Exception):
    """The search cannot go on. The message says why."""


class BadEndPasses(Inconclusive):
    pass


class GoodEndFails(Inconclusive):
    pass


class Judge(abc.ABC):
    def __init__(self, runner: TrialRunner, patience: int) -> None:
        self.runner, self.say, self.patience = runner, runner.say, patience
        self.timeout = runner.request.timeout
        self.tallies: dict[str, Tally] = collections.defaultdict(Tally)
        self.mixtures = 0
        """The number of steps that were made only to check the cause."""
        self.last_seen: dict[str, Observation] = {}
        """What the last run of each step showed."""
        self.failures: list[Result] = []
        """The bad end's failures, one for each signature."""

    def judge(self, step: Step) -> Observation:
        seen = self.last_seen[key_of(step)] = self._judge(step)
        self.tallies[key_of(step)][seen.result] += 1
        return seen

    @property
    def failure_rate(self) -> float:
        """Estimate how often a bad step fails, erring low. It is 1 until a step has both failed and passed."""
        bad_steps = sum((tally for tally in self.tallies.values() if tally[BAD]), Tally())
        return bad_steps[BAD] / (bad_steps[BAD] + bad_steps[GOOD] + 2) if bad_steps[GOOD] else 1

    def settle(self, step: Step) -> StepResult:
        """Run a step until the chance that a bad one looks good is one in a thousand, since a search settles many."""
        tally, rate = self.tallies[key_of(step)], self.failure_rate
        needed = 1 if rate == 1 else math.ceil(math.log(0.001) / math.log1p(-rate))
        while not tally[BAD] and tally[GOOD] < needed and tally[UNTESTABLE] < min(needed, 3):
            self.judge(step)
        return next(result for result in (BAD, GOOD, UNTESTABLE) if tally[result])

    def _run(self, step: Step) -> Run:
        return self.runner.run(step, self.timeout)

    def _time_hangs_by(self, good: Run) -> None:
        if not self.timeout:
            self.timeout = hang_timeout(good.seconds)
            self.say(f"the good end took {good.seconds:.0f} s, so {self.timeout} s counts as a hang")

    @abc.abstractmethod
    def _judge(self, step: Step) -> Observation: ...

    @abc.abstractmethod
    def check_good_end(self, good: Step) -> str | None:
        """Run the good end, and say what is wrong with it, if anything."""

    @abc.abstractmethod
    def check_bad_end(self, bad: Step) -> None:
        """Run the bad end to learn what bad is, or raise :class:`Inconclusive`."""


def _fault_in(trial: Trial, match: re.Pattern[str] | None = None) -> str | None:
    failures = failures_in(trial, match)
    return failures[0].reason if failures else why_untested(trial)


class FailureJudge(Judge):
    """Calls a step bad if it fails as the bad end does, or as ``match`` says."""

    def __init__(self, runner: TrialRunner, patience: int, match: re.Pattern[str] | None) -> None:
        super().__init__(runner, patience)
        self._match = match
        self._bad_ends: set[str] = set()
        self._places: set[tuple[str, str]] = set()
        """The cases and targets at which the bad end fails."""
        self._good_end: Trial | None = None

    def _judge(self, step: Step) -> Observation:
        trial = self._run(step).trial
        failures = failures_in(trial, self._match)
        if key_of(step) in self._bad_ends:
            self._learn([failure for failure in failures if matches(failure, self._match)])
        if same := next(filter(self._is_the_failure, failures), None):
            return Observation(BAD, str(same.reason))
        if failures:
            return Observation(UNTESTABLE, f"another failure: {failures[0].reason}", is_another_failure=True)
        reason = why_untested(trial) or self._why_elsewhere(trial)
        return Observation(UNTESTABLE, reason) if reason else Observation(GOOD)

    def _learn(self, failures: list[Result]) -> None:
        self._places.update(failure.key for failure in failures if failure.stage != COLLECTION)
        for failure in failures:
            if failure.signature not in [known.signature for known in self.failures]:
                self.failures.append(failure)

    def _why_elsewhere(self, trial: Trial) -> str | None:
        """Say why a pass does not count. One on the CPU, for example, says nothing of a failure on the GPU."""
        if not self._places or any(result.ran and result.key in self._places for result in trial.results):
            return None
        reasons = [f": {result.reason}" for result in trial.results if result.key in self._places]
        return f"it did not run on {min(self._places)[1]}, where the bad end fails{reasons[0] if reasons else ''}"

    def _is_the_failure(self, failure: Result) -> bool:
        if self._match:
            return matches(failure, self._match)
        found, known = failure.signature, filter(None, (one.signature for one in self.failures))
        return found is not None and any(found.is_same(one, log=failure.log) for one in known)

    def check_good_end(self, good: Step) -> str | None:
        run = self._run(good)
        if fault := _fault_in(run.trial, self._match):
            return fault
        self.tallies[key_of(good)][GOOD] += 1
        self._good_end = run.trial
        self._time_hangs_by(run)
        return None

    def check_bad_end(self, bad: Step) -> None:
        self._bad_ends.add(key_of(bad))
        tally = self.tallies[key_of(bad)]
        while needs_another_run(tally, self.patience) and tally[UNTESTABLE] <= 2 * (tally[GOOD] + tally[BAD]):
            if self.judge(bad).result is GOOD and tally[GOOD] == 1 and self.patience > 1:
                self.say(f"the bad end passed: trying up to {self.patience} times, in case it is flaky")
        if not tally[BAD] and tally[UNTESTABLE]:
            seen = self.last_seen[key_of(bad)]
            unmatched = ", and --match does not match it" if self._match and seen.is_another_failure else ""
            raise Inconclusive(f"the bad end cannot be tested: {seen.detail}{unmatched}")
        if not tally[BAD]:
            raise BadEndPasses(f"both ends are good: the bad end passed {tally[GOOD]} of {tally[GOOD]} runs")
        if self._good_end and (reason := self._why_elsewhere(self._good_end)):
            raise Inconclusive(f"the good end cannot be tested: {reason}")


class MetricJudge(Judge):
    """Calls a step bad if its number is nearer to the bad end's, by three standard errors."""

    _END_RUNS, _MOST_RUNS = 4, 12

    def __init__(self, runner: TrialRunner, patience: int, metric: re.Pattern[str]) -> None:
        super().__init__(runner, patience)
        self._metric = metric
        self._good_end: Step | None = None
        self._targets: list[str] = []
        self.good: list[float] = []
        self.bad: list[float] = []

    def _measure(self, step: Step) -> float:
        """Run a step, and read the last number that the regex finds in its output."""
        run = self._run(step)
        trial = run.trial
        if fault := _fault_in(trial):
            raise Inconclusive(fault)
        self._time_hangs_by(run)
        targets = [result.target for result in trial.results if result.ran]
        self._targets = self._targets or targets
        if targets != self._targets:
            raise Inconclusive(f"it ran on {', '.join(targets)}, and the good end on {', '.join(self._targets)}")
        found = [match[1] if match.groups() else match[0] for match in self._metric.finditer(run.output or "")]
        number = found and re.search(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b", found[-1] or "", re.I)
        if not number:
            raise Inconclusive("it printed no number that --metric matches")
        return float(number[0])

    def _noise(self) -> float:
        return max(statistics.stdev(self.good), statistics.stdev(self.bad))

    def _judge(self, step: Step) -> Observation:
        good, bad = statistics.fmean(self.good), statistics.fmean(self.bad)
        values: list[float] = []
        while len(values) < self._MOST_RUNS:
            try:
                values.append(self._measure(step))
            except Inconclusive as fault:
                return Observation(UNTESTABLE, str(fault))
            mean = statistics.fmean(values)
            if not math.isfinite(bad):
                return Observation(GOOD if math.isfinite(mean) else BAD, f"{mean:.4g}")
            if not math.isfinite(mean):
                return Observation(UNTESTABLE, f"{mean:.4g}")
            if abs(mean - (good + bad) / 2) > 3 * self._noise() / math.sqrt(len(values)):
                return Observation(BAD if abs(mean - bad) < abs(mean - good) else GOOD, f"{mean:.4g}")
        return Observation(UNTESTABLE, f"{mean:.4g} is halfway between the ends")

    def check_good_end(self, good: Step) -> str | None:
        try:
            self._good_end, self.good = good, [self._measure(good) for _ in range(self._END_RUNS)]
        except Inconclusive as fault:
            return str(fault)
        self.tallies[key_of(good)][GOOD] += 1
        return None if math.isfinite(sum(self.good)) else "its number is not finite"

    def check_bad_end(self, bad: Step) -> None:
        if not (self._good_end and self.good):
            raise Inconclusive("--metric needs a good end to compare with")
        try:
            self.bad = [self._measure(bad) for _ in range(self._END_RUNS)]
            while not self._are_apart() and len(self.bad) < self._MOST_RUNS:
                self.good.append(self._measure(self._good_end))
                self.bad.append(self._measure(bad))
        except Inconclusive as fault:
            raise Inconclusive(f"the bad end cannot be measured: {fault}") from None
        if not self._are_apart():
            raise Inconclusive(f"the ends do not differ beyond their noise of {self._noise():.2g}: {self.summary}")
        self.tallies[key_of(bad)][BAD] += len(self.bad)

    def _are_apart(self) -> bool:
        gap = abs(statistics.fmean(self.good) - statistics.fmean(self.bad))
        return not math.isfinite(gap) or gap > 8 * self._noise() / math.sqrt(len(self.bad))

    @property
    def summary(self) -> str:
        return f"{statistics.fmean(self.good):.4g} at the good end, {statistics.fmean(self.bad):.4g} at the bad"
