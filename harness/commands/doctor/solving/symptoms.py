"""Makes the experiments for a command that does not fail, but whose output has changed."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Iterator

from harness.commands.bisect.metric import Metric, NoNumber
from harness.commands.diff.runs import DIFFERENT, EQUAL, Reference, judge
from harness.commands.diff.sides import DiffSide
from harness.common.compare.relative_error import relative_error
from harness.common.errors import NotRun
from harness.common.records.result import COMMAND, PASS, Result
from harness.common.records.signature import Failure
from harness.runner.subject import Subject
from harness.runner.symptom import BAD, GOOD, UNTESTABLE, Outcome
from harness.runner.trial import Trial
from harness.stacks.stack import Stack

_RUNS, _TOLERANCE = 4, 1e-3


class ChangedMetric(Metric):
    """A metric with no good end. The first stack gives the bad number, and the first that departs from it the good."""

    def judge(self, trials: Iterator[Trial]) -> Outcome:
        trial = next(trials)
        try:
            value = self.read(trial)
            if not self.bad:
                self.good = self.bad = [value, *map(self.read, itertools.islice(trials, _RUNS - 1))]
            if self._is_near(value, self.bad):
                return Outcome(BAD, trial, f"{value:.8g}")
            if self.good is self.bad:
                values = [value, *map(self.read, itertools.islice(trials, _RUNS - 1))]
                if any(self._is_near(other, self.bad) for other in values):  # the first was noise
                    return Outcome(BAD, trial, f"{value:.8g} by chance")
                self.good = values
        except NoNumber as fault:
            return Outcome(UNTESTABLE, trial, str(fault))
        if self._is_near(value, self.good):
            return Outcome(GOOD, trial, f"{value:.8g}")
        return Outcome(UNTESTABLE, trial, f"{value:.8g} is neither number")

    def _is_near(self, value: float, values: list[float]) -> bool:
        if str(value) == str(values[0]):  # NaN too
            return True
        return any(
            relative_error(other, value) <= _TOLERANCE or abs(other - value) <= 2 * (max(values) - min(values))
            for other in values
        )


def compare_with(baseline: Reference, stack: Stack, subject: Subject) -> Trial:
    """Make a trial that fails unless the script's values are those of the baseline."""
    verdict = judge(baseline, DiffSide("the rebuilt environment", stack, None, {}), None, lambda _: None)
    result = Result(shlex.join(baseline.script.command), "cpu", COMMAND)
    if verdict.outcome == EQUAL:
        return Trial([result.with_(status=PASS)])
    if verdict.outcome != DIFFERENT or not verdict.comparison:
        raise NotRun(f"`diff` gives no verdict on it: {verdict.outcome}")
    if failure := verdict.comparison.after.failure:
        return Trial([failure.with_(case=result.case)])
    return Trial([result.failing(Failure.mismatch("diff", "values", "its values differ from the baseline's"))])
