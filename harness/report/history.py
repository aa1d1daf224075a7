"""Follows each stack through its runs of different days, and finds when a case began to fail or became slower."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.common.output import abridged
from harness.common.packages import environment_changes
from harness.common.records.result import COMMAND, PASS, Result
from harness.common.records.stack import StackRun
from harness.report.differences import with_loaded_files
from harness.report.summary import Summary

_LEAST_RATIO, _LEAST_LOSS = 3, 1.0
"""A case must take this many times as long, and lose these seconds, in every run since. A busy machine does less."""
Observation = tuple[StackRun, Result]


@dataclass(frozen=True)
class Onset:
    """The run in which a case took a turn for the worse that has lasted since."""

    summary: Summary
    before: Observation
    after: Observation
    seconds: tuple[float, float] | None = None
    """Of a case that became slower: its usual time before, and since."""

    @property
    def place(self) -> str:
        return self.summary.place_of(self.after[1])

    @property
    def stack(self) -> str:
        return self.summary.run.header.name

    @property
    def days(self) -> tuple[str, str]:
        """The last run before it, and the first that showed it."""
        return self.before[0].header.started[:10], self.after[0].header.started[:10]

    @property
    def changes(self) -> list[str]:
        old, new = self.before[0], self.after[0]
        changes = list(map(str, environment_changes(vars(old.environment), vars(new.environment))))
        if old.header.machine != new.header.machine:
            changes.append("the machine")
        if old.header.sources != new.header.sources or old.header.own_files != new.header.own_files:
            changes.append("your code")
        return changes

    @property
    def words(self) -> str:
        last, first = self.days
        if self.seconds:
            what = f"went from {self.seconds[0]:.2g} s to {self.seconds[1]:.3g} s on {first}, after the run of {last}"
        else:
            what = f"began to fail on {first}, and last passed on {last}"
        if not self.changes:
            return f"{what}. No package changed between them."
        return abridged(f"{what}. Changed between them: ", self.changes, ".")


def onsets(summaries: Sequence[Summary]) -> list[Onset]:
    """List the failures, and then the slowdowns. Runs of one name and GPU are one history, whatever they installed."""
    histories = collections.defaultdict(list)
    for summary in sorted(summaries, key=lambda summary: summary.started):
        if not summary.label:
            histories[summary.run.header.name, summary.gpus].append(summary)
    found = [onset for own in histories.values() for onset in _onsets_in(own)]
    return sorted(found, key=lambda onset: bool(onset.seconds))


def _onsets_in(summaries: Sequence[Summary]) -> Iterator[Onset]:
    runs = sorted((run for summary in summaries for run in summary.runs), key=lambda run: run.header.started)
    if len(runs) < 2:
        return
    observed: dict[tuple[object, ...], list[Observation]] = collections.defaultdict(list)
    for run, results in zip(runs, with_loaded_files([run.results for run in runs]), strict=True):
        has_tests = any(result.stage != COMMAND for result in results)
        for result in results:
            if result.ran and not (has_tests and result.stage == COMMAND):  # its tests speak for a command
                observed[result.key, run.header.depth, run.header.seed].append((run, result))
    for series in observed.values():
        if series[-1][1].failed:
            passes = [index for index, (_, result) in enumerate(series) if not result.failed]
            if passes:
                yield Onset(summaries[-1], series[passes[-1]], series[passes[-1] + 1])
        else:
            yield from _slowdown(summaries[-1], [seen for seen in series if seen[1].status == PASS])


def _slowdown(summary: Summary, series: Sequence[Observation]) -> Iterator[Onset]:
    times = [result.measured_seconds for _, result in series]
    for index in range(1, len(series)):
        usual, best_since = statistics.median(times[:index]), min(times[index:])
        if best_since >= _LEAST_RATIO * usual and best_since - usual >= _LEAST_LOSS:
            yield Onset(summary, series[index - 1], series[index], (usual, statistics.median(times[index:])))
            return
