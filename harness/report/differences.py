"""Finds the tests of a user's suite that end differently on different stacks."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass

from harness.common.output import abridged
from harness.common.records.result import PASS, SUITE, Result
from harness.report.summary import Summary, is_same_failure


@dataclass(frozen=True)
class Ending:
    """One way in which a test ended, and the stacks in which it ended so."""

    result: Result
    summaries: list[Summary]

    @property
    def stacks(self) -> str:
        return abridged(summary.title for summary in self.summaries)


@dataclass(frozen=True)
class Difference:
    case: str
    outcomes: Sequence[Ending]
    """Failures come first."""


def differences(summaries: Sequence[Summary]) -> list[Difference]:
    """List the tests that differ, those that fail somewhere first.

    A command runs on a GPU where its stack can use one, so stacks are compared across targets, unless a stack ran the
    suite on several. A test that only some stacks collected is ``not-run`` in the others that ran the same command.
    """
    by_command = collections.defaultdict(list)
    for summary in summaries:
        if summary.tests:
            by_command[summary.command_of(summary.tests[0])].append(summary)
    found = [difference for own in by_command.values() if len(own) > 1 for difference in _among(own)]
    return sorted(found, key=lambda difference: -difference.outcomes[0].result.severity)


def with_loaded_files(runs: Sequence[Sequence[Result]]) -> list[list[Result]]:
    """Give each run's results, with a pass for each file of tests that loaded there and failed to load in another.

    A file has a result of its own only where it fails. Elsewhere, the results of its tests show that it loaded.
    """
    broken = {result.case for results in runs for result in results if result.failed and result.stage == SUITE}
    completed = []
    for results in runs:
        own, loaded = {result.key for result in results}, {}
        for result in results:
            file = result.case.partition("::")[0]
            if file in broken and (file, result.target) not in own:
                loaded[file, result.target] = Result(file, result.target, SUITE, status=PASS, reason="it loaded")
        completed.append([*results, *loaded.values()])
    return completed


def _among(summaries: Sequence[Summary]) -> list[Difference]:
    by_target = any(len({test.target for test in summary.tests}) > 1 for summary in summaries)
    tables = []
    for summary, tests in zip(summaries, with_loaded_files([summary.tests for summary in summaries]), strict=True):
        if by_target:
            tables.append({summary.place_of(test): test for test in tests})
        else:
            tables.append({test.case: test for test in tests})
    found = []
    for name, any_test in {name: test for table in tables for name, test in table.items()}.items():
        absent = Result(any_test.case, any_test.target, any_test.stage, reason="the test is not among the results")
        outcomes: list[Ending] = []
        for summary, table in zip(summaries, tables, strict=True):
            result = table.get(name, absent)
            if alike := next((outcome for outcome in outcomes if _is_alike(result, outcome.result)), None):
                alike.summaries.append(summary)
            else:
                outcomes.append(Ending(result, [summary]))
        if len(outcomes) > 1:
            found.append(Difference(name, sorted(outcomes, key=lambda outcome: -outcome.result.severity)))
    return found


def _is_alike(result: Result, other: Result) -> bool:
    return result.status == other.status and (not result.failed or is_same_failure(result, other))
