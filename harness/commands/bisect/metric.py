"""Judges a step by a number that the command prints."""

from __future__ import annotations

import contextlib
import itertools
import math
import re
import statistics
from collections.abc import Iterator

from harness.commands.bisect.ends import Ends, Inconclusive
from harness.commands.bisect.installer import Step
from harness.commands.bisect.printed_numbers import last_number
from harness.commands.bisect.sampler import Sampler
from harness.common.compare.relative_error import relative_error
from harness.runner.symptom import BAD, GOOD, UNTESTABLE, AnyFailure, Outcome, Symptom
from harness.runner.trial import Trial

_END_RUNS, _MOST_RUNS = 4, 12


class NoNumber(Exception):
    """Says why a trial gives no number that can be compared."""


class Metric(Symptom):
    """A number is bad if it is nearer to the bad end's than to the good end's, by three standard errors."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._targets: list[str] = []
        self.good: list[float] = []
        self.bad: list[float] = []

    def read(self, trial: Trial) -> float:
        outcome = AnyFailure().outcome_of(trial)
        if outcome.judgement is not GOOD:
            raise NoNumber(outcome.detail)
        targets = [result.target for result in trial.results if result.ran]
        self._targets = self._targets or targets
        if targets != self._targets:
            raise NoNumber(f"it ran on {', '.join(targets)}, and the good end on {', '.join(self._targets)}")
        number = last_number(self._pattern, trial.output)
        if number is None:
            raise NoNumber("it printed no number that --metric matches")
        return number

    def judge(self, trials: Iterator[Trial]) -> Outcome:
        good, bad = _mean(self.good), _mean(self.bad)
        values = []
        for trial in itertools.islice(trials, _MOST_RUNS):
            try:
                values.append(self.read(trial))
            except NoNumber as fault:
                return Outcome(UNTESTABLE, trial, str(fault))
            mean = _mean(values)
            if not math.isfinite(bad):
                return Outcome(GOOD if math.isfinite(mean) else BAD, trial, _shown(mean))
            if not math.isfinite(mean):
                return Outcome(UNTESTABLE, trial, _shown(mean))
            if abs(mean - (good + bad) / 2) > 3 * self.noise / math.sqrt(len(values)):
                return Outcome(BAD if abs(mean - bad) < abs(mean - good) else GOOD, trial, _shown(mean))
        return Outcome(UNTESTABLE, trial, f"{_shown(mean)} is halfway between the ends")

    @property
    def noise(self) -> float:
        return max(statistics.stdev(self.good), statistics.stdev(self.bad))

    @property
    def ends_are_apart(self) -> bool:
        gap = abs(_mean(self.good) - _mean(self.bad))
        return not math.isfinite(gap) or gap > 8 * self.noise / math.sqrt(len(self.bad))

    def __str__(self) -> str:
        return f"{_shown(_mean(self.good))} at the good end, {_shown(_mean(self.bad))} at the bad"


class MetricEnds(Ends):
    """Measures both ends until their numbers are apart, by more than their noise and the relative ``tolerance``."""

    def __init__(self, sampler: Sampler, tolerance: float) -> None:
        super().__init__(sampler, patience=1)
        assert isinstance(sampler.experiment.symptom, Metric)
        self._metric, self._tolerance = sampler.experiment.symptom, tolerance
        self._good_end: Step | None = None

    def _measure(self, step: Step) -> float:
        trial = self.sampler.run(step)
        number = self._metric.read(trial)
        self.sampler.time_hangs_by(trial)
        return number

    def check_good(self, good: Step, bad: Step) -> str | None:
        try:
            self._metric.good = [self._measure(good) for _ in range(_END_RUNS)]
        except NoNumber as fault:
            return str(fault)
        self._good_end = good
        self.sampler.tally(good)[GOOD] += 1
        if not math.isfinite(sum(self._metric.good)):
            return "its number is not finite"
        return None

    def check_bad(self, bad: Step) -> None:
        metric = self._metric
        if not (self._good_end and math.isfinite(sum(metric.good))):
            raise Inconclusive("--metric needs a good end to compare with")
        try:
            metric.bad = [self._measure(bad) for _ in range(_END_RUNS)]
            while not metric.ends_are_apart and metric.noise and len(metric.bad) < _MOST_RUNS:
                metric.good.append(self._measure(self._good_end))
                metric.bad.append(self._measure(bad))
        except NoNumber as fault:
            raise Inconclusive(f"the bad end cannot be measured: {fault}") from None
        if not metric.ends_are_apart:
            raise Inconclusive(f"the ends do not differ beyond their noise of {metric.noise:.2g}: {metric}")
        if relative_error(_mean(metric.good), _mean(metric.bad)) <= self._tolerance:
            raise Inconclusive(f"the ends are equal within --tolerance {self._tolerance:g}: {metric}")
        self.sampler.tally(bad)[BAD] += len(metric.bad)

    def describe_boundary(self, good: Step, bad: Step) -> list[str]:
        remarks = [f"Metric: {self._metric}."]
        good_values, bad_values = self._values_of(good), self._values_of(bad)
        if not (good_values and bad_values):
            return remarks
        before, after = _mean(good_values), _mean(bad_values)
        across = f"from {_shown(before)} to {_shown(after)}"
        if relative_error(before, after) <= self._tolerance:
            raise Inconclusive(f"the number drifts: {self._metric}, but where it passes halfway it only goes {across}")
        return [*remarks, f"Across the boundary it goes {across}."]

    def _values_of(self, step: Step) -> list[float]:
        values = []
        for trial in self.sampler.trials(step):
            with contextlib.suppress(NoNumber):
                values.append(self._metric.read(trial))
        return values


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)  # statistics.fmean refuses infinities of both signs


def _shown(value: float) -> str:
    return f"{value:.8g}"
