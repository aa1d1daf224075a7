"""Telling good from bad from untestable: by the bad end's failure, or by a number that the test prints."""

from __future__ import annotations

import abc
import collections
import math
import re
import statistics
from collections.abc import Callable

from harness.common.records.result import COLLECTION, Result
from harness.runner.trial import Trial, hang_timeout
from harness.triage.bisect.trial_runner import Run, Step, TrialRunner, key_of
from harness.triage.search.boundary import BAD, GOOD, UNTESTABLE, StepResult, Tally
from harness.triage.search.ends import needs_another_run

ANOTHER_FAILURE = "another failure"


class Inconclusive(Exception):
    """The search cannot go on. The message says why."""


class BadEndPasses(Inconclusive):
    pass


class GoodEndFails(Inconclusive):
    pass


class Judge(abc.ABC):
    def __init__(self, lab: TrialRunner, say: Callable[[str], None], patience: int) -> None:
        self._lab, self._say, self.patience = lab, say, patience
        self.timeout = lab.request.timeout
        self.tallies: dict[str, Tally] = collections.defaultdict(Tally)
        self.mixtures = 0
        """Steps that were made only to check the cause."""
        self.details: dict[str, str] = {}
        """Of each step, what its last run showed."""
        self.failures: list[Result] = []
        """The bad end's, one for each signature."""

    def judge(self, step: Step) -> StepResult:
        verdict, self.details[key_of(step)] = self._judge(step)
        self.tallies[key_of(step)][verdict] += 1
        return verdict

    @property
    def failure_rate(self) -> float:
        """Of the steps that have failed, erring low. It is 1 until one of them also passes."""
        bad_steps = sum((tally for tally in self.tallies.values() if tally[BAD]), Tally())
        return bad_steps[BAD] / (bad_steps[BAD] + bad_steps[GOOD] + 2) if bad_steps[GOOD] else 1

    def settle(self, step: Step) -> StepResult:
        """With enough runs to call a bad step good once in a thousand times: a search settles a dozen."""
        tally, rate = self.tallies[key_of(step)], self.failure_rate
        needed = 1 if rate == 1 else math.ceil(math.log(0.001) / math.log1p(-rate))
        while not tally[BAD] and tally[GOOD] < needed and tally[UNTESTABLE] < min(needed, 3):
            self.judge(step)
        return BAD if tally[BAD] else GOOD if tally[GOOD] else UNTESTABLE

    def _run(self, step: Step) -> Run:
        return self._lab.run(step, self.timeout)

    def _time_hangs_by(self, good: Run) -> None:
        if not self.timeout:
            self.timeout = hang_timeout(good.seconds)
            self._say(f"the good end took {good.seconds:.0f} s, so {self.timeout} s counts as a hang")

    @abc.abstractmethod
    def _judge(self, step: Step) -> tuple[StepResult, str]: ...

    @abc.abstractmethod
    def check_good_end(self, good: Step) -> str | None:
        """What is wrong with it, if anything."""

    @abc.abstractmethod
    def check_bad_end(self, bad: Step) -> None:
        """Learn what bad is, or raise :class:`Inconclusive`."""

    def is_like_the_bad_end(self, good: Step) -> bool:
        """Of a good end that was refused."""
        return self.judge(good) is BAD


class FailureJudge(Judge):
    def __init__(
        self, lab: TrialRunner, say: Callable[[str], None], patience: int, match: re.Pattern[str] | None
    ) -> None:
        super().__init__(lab, say, patience)
        self._match = match
        self._bad_ends: set[str] = set()
        self._places: set[tuple[str, str]] = set()
        """The cases and targets at which the bad end fails."""
        self._good_end: Trial | None = None

    def _judge(self, step: Step) -> tuple[StepResult, str]:
        trial = self._run(step).trial
        for failure in trial.failures if key_of(step) in self._bad_ends else ():
            if not self._match or self._match.search(failure.evidence):
                self._places |= set() if failure.stage == COLLECTION else {failure.key}
                is_new = failure.signature not in [known.signature for known in self.failures]
                self.failures += [failure] * is_new
        if same := next(filter(self._is_the_failure, trial.failures), None):
            return BAD, str(same.reason)
        if trial.failures:
            return UNTESTABLE, f"{ANOTHER_FAILURE}: {trial.failures[0].reason}"
        reason = trial.why_untested or self._why_elsewhere(trial)
        return (UNTESTABLE, reason) if reason else (GOOD, "")

    def _why_elsewhere(self, trial: Trial) -> str | None:
        """A build that cannot use the GPU passes on the CPU, which says nothing of a failure on the GPU."""
        if not self._places or any(result.ran and result.key in self._places for result in trial.results):
            return None
        reasons = [f": {result.reason}" for result in trial.results if result.key in self._places]
        return f"it did not run on {min(self._places)[1]}, where the bad end fails{reasons[0] if reasons else ''}"

    def _is_the_failure(self, failure: Result) -> bool:
        if self._match:
            return bool(self._match.search(failure.evidence))
        found, known = failure.signature, filter(None, (one.signature for one in self.failures))
        return found is not None and any(found.is_same(one, log=failure.log) for one in known)

    def check_good_end(self, good: Step) -> str | None:
        run = self._run(good)
        if fault := (run.trial.failures[0].reason if run.trial.failures else run.trial.why_untested):
            return fault
        self.tallies[key_of(good)][GOOD] += 1
        self._good_end = run.trial
        self._time_hangs_by(run)
        return None

    def check_bad_end(self, bad: Step) -> None:
        self._bad_ends.add(key_of(bad))
        tally = self.tallies[key_of(bad)]
        while needs_another_run(tally, self.patience) and tally[UNTESTABLE] <= 2 * (tally[GOOD] + tally[BAD]):
            if self.judge(bad) is GOOD and tally[GOOD] == 1 and self.patience > 1:
                self._say(f"the bad end passed: trying up to {self.patience} times, in case it is flaky")
        if not tally[BAD] and tally[UNTESTABLE]:
            unmatched = (
                ", and --match does not match it"
                if self._match and ANOTHER_FAILURE in self.details[key_of(bad)]
                else ""
            )
            raise Inconclusive(f"the bad end cannot be tested: {self.details[key_of(bad)]}{unmatched}")
        if not tally[BAD]:
            raise BadEndPasses(f"both ends are good: the bad end passed {tally[GOOD]} of {tally[GOOD]} runs")
        if self._good_end and (reason := self._why_elsewhere(self._good_end)):
            raise Inconclusive(f"the good end cannot be tested: {reason}")


class MetricJudge(Judge):
    """A step is bad if its number is nearer to the bad end's, by three standard errors where repeats can show that."""

    _END_RUNS, _MOST_RUNS = 4, 12

    def __init__(self, lab: TrialRunner, say: Callable[[str], None], patience: int, metric: re.Pattern[str]) -> None:
        super().__init__(lab, say, patience)
        self._metric = metric
        self._good_end: Step | None = None
        self._targets: list[str] = []
        self.good: list[float] = []
        self.bad: list[float] = []

    def _measure(self, step: Step) -> float:
        """The last number that it prints."""
        run = self._run(step)
        trial = run.trial
        if fault := (trial.failures[0].reason if trial.failures else trial.why_untested):
            raise Inconclusive(fault)
        self._time_hangs_by(run)
        targets = [result.target for result in trial.results if result.ran]
        self._targets = self._targets or targets
        if targets != self._targets:
            raise Inconclusive(f"it ran on {', '.join(targets)}, and the good end on {', '.join(self._targets)}")
        found = [match[1] if match.groups() else match[0] for match in self._metric.finditer(trial.output)]
        number = (
            re.search(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b", found[-1] or "", re.I)
            if found
            else None
        )
        if not number:
            raise Inconclusive("it printed no number that --metric matches")
        return float(number[0])

    def _noise(self) -> float:
        return max(statistics.stdev(self.good), statistics.stdev(self.bad))

    def _judge(self, step: Step) -> tuple[StepResult, str]:
        good, bad = statistics.fmean(self.good), statistics.fmean(self.bad)
        values: list[float] = []
        while len(values) < self._MOST_RUNS:
            try:
                values.append(self._measure(step))
            except Inconclusive as fault:
                return UNTESTABLE, str(fault)
            mean = statistics.fmean(values)
            if not math.isfinite(mean + bad):
                return GOOD if math.isfinite(mean) else UNTESTABLE if math.isfinite(bad) else BAD, f"{mean:.4g}"
            if abs(mean - (good + bad) / 2) > 3 * self._noise() / math.sqrt(len(values)):
                return BAD if abs(mean - bad) < abs(mean - good) else GOOD, f"{mean:.4g}"
        return UNTESTABLE, f"{mean:.4g} is halfway between the ends"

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
