"""Pairs each stack with its baseline, and works out what became of each case."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.common.records.result import COMMAND, EXPLORING, FAILURES, FINDINGS, PASS, REQUIREMENTS, SUITE, Result
from harness.common.records.stack import StackRun
from harness.report.merge import can_clear, is_whole
from harness.report.summary import Summary, is_same_failure

REGRESSED, UNTESTED, STILL_BROKEN, FIXED = "regressed", "no longer tested", "still broken", "fixed"
_STEADY = set(FAILURES) - {"flaky"}
_FAILED_TEST = re.compile(r"^(?:FAILED|FAIL:|ERROR:?) .*", re.M)
"""How pytest and unittest name a failed test in their output."""


@dataclass(frozen=True)
class ResultChange:
    kind: str
    summary: Summary
    """The stack, or its baseline if the whole stack is gone."""
    now: Result
    before: Result | None = None
    accepted: str | None = None
    """The reason that the expectations give."""

    @property
    def shown(self) -> Result:
        """The result that explains the change: the old failure if it is fixed, and otherwise the new result."""
        return self.before if self.kind == FIXED and self.before else self.now

    @property
    def earlier_failure(self) -> Result | None:
        """The baseline's failure, if the case now fails in another way."""
        return self.before if self.before and _fails_differently(self.now, self.before) else None


def latest(summaries: Sequence[Summary]) -> list[Summary]:
    """Drop results that a later complete run of the same stack and hardware has superseded."""

    def key(one: Summary) -> str:
        return repr([one.run.header.name, one.hardware, one.run.header.injected])

    whole: dict[str, list[StackRun]] = collections.defaultdict(list)
    for one in summaries:
        whole[key(one)] += filter(is_whole, one.runs)

    def is_superseded(one: Summary) -> bool:
        later = [run for run in whole[key(one)] if run.header.started > one.started]
        has_failures = any(result.severity for result in one.run.results)
        return any(not has_failures or all(can_clear(run, part) for part in one.runs) for run in later)

    return [one for one in summaries if not is_superseded(one)]


def paired(now: Sequence[Summary], baseline: Sequence[Summary]) -> list[tuple[Summary | None, Summary | None]]:
    """Pair each stack with its baseline, by name and GPU model.

    The CPU, the driver and the packages may differ, since an upgrade changes them. With one stack on each side,
    the names may differ too.
    """
    now, baseline = latest(now), latest(baseline)
    is_single = all(len({one.run.header.name for one in side}) == 1 for side in (now, baseline))

    def key(one: Summary) -> tuple[str, str]:
        return "" if is_single else one.run.header.name, one.gpus

    candidates = collections.defaultdict(list)
    for one in baseline:
        candidates[key(one)].append(one)

    def nearest(one: Summary) -> Summary | None:
        def likeness(old: Summary) -> tuple[object, ...]:
            same_fault = old.run.header.injected == one.run.header.injected
            has_results, is_unnarrowed = bool(old.run.targets_covered), not old.run.header.selection
            return same_fault, has_results, is_unnarrowed, old.hardware == one.hardware, old.started

        # An injected fault in the baseline excuses no real failure.
        real = (
            old for old in candidates.get(key(one), ()) if old.run.header.injected in (None, one.run.header.injected)
        )
        return max(real, key=likeness, default=None)

    present = set(map(key, now))
    return [*((one, nearest(one)) for one in now), *((None, old) for old in baseline if key(old) not in present)]


def changes(now: Summary | None, baseline: Summary | None) -> Iterator[ResultChange]:
    """Yield what became of each case. A new failure is a regression even if the baseline never ran the case."""
    summary = now or baseline
    assert summary
    old = {result.key: result for result in baseline.run.results if result.ran} if baseline else {}
    has_tests = bool(baseline and baseline.tests)
    commands = {one.target: one for one in old.values() if one.stage == COMMAND and one.failed and not has_tests}
    with_failed_tests = {one.target for one in old.values() if one.stage == SUITE and one.status in _STEADY}
    for result in now.run.results if now else ():
        before = old.pop(result.key, None)
        if result.kind == EXPLORING and not result.failed and (result.ran or not before):
            continue  # what it finds is partly chance, so the gate only names it
        # A script that passed in spite of failing tests now fails for a reason of its own.
        ignores_tests = before and before.status == PASS and result.target in with_failed_tests
        if summary.is_explained(result) and not ignores_tests:
            continue  # a command's tests speak for it
        if result.status == PASS and before and before.explained:
            continue
        if result.stage == SUITE and result.failed and result.target in commands:
            before = _as_recorded_by(commands[result.target], result)
        if kind := _kind(result, before):
            yield ResultChange(kind, summary, result, before)
    for before in (result for result in old.values() if result.kind != EXPLORING and result.stage != FINDINGS):
        case = Result(before.case, before.target, before.stage, before.kind)
        is_met = now and before.stage == REQUIREMENTS and not now.run.is_partial
        if is_met or (now and (before.failed or before.is_remark) and _loads(now, before.case)):
            yield ResultChange(FIXED, summary, case.with_(status=PASS), before)
        else:
            absent = f"the {'case' if now else 'stack'} is not among the results"
            yield ResultChange(UNTESTED, summary, case.with_(reason=(now and now.run.obstacle) or absent), before)


def _kind(now: Result, before: Result | None) -> str | None:
    if not now.ran:
        return UNTESTED if before else None
    was = before.severity if before else 0
    if now.severity > was:
        return REGRESSED if before or now.failed else None
    if before and _fails_differently(now, before):
        return REGRESSED
    if was:
        return STILL_BROKEN if now.severity else FIXED
    return None


def _fails_differently(now: Result, before: Result) -> bool:
    return now.failed and before.failed and not is_same_failure(now, before)


def _loads(summary: Summary, case: str) -> bool:
    """Say whether an import or a file of cases now loads. These have a result only while they fail."""
    if case.startswith("import "):
        environment = summary.run.environment
        return case.rpartition(" ")[2] in (*environment.versions, *environment.imported)
    return any(result.ran and result.case.startswith(f"{case}::") for result in summary.run.results)


def _as_recorded_by(command: Result, test: Result) -> Result | None:
    """Find a test's failure in a baseline that has only the command's row, as the first release stored it."""
    lines, name = _FAILED_TEST.findall(command.log), re.escape(re.split(r"::|\.(?![^[]*\])", test.case)[-1])
    is_named = any(re.search(rf"[ :]{name}( |$)", line) for line in lines)
    if lines and not is_named:
        return None
    kind = test.signature.kind if test.signature else ""
    is_same = is_same_failure(test, command) or (is_named and test.status == "error" and kind in command.log)
    if test.status == "crash" and command.signature and not command.signature.message:
        is_same = command.signature.kind == kind  # that release lost the check that pytest had captured
    return test if is_same else None
