"""What became of each case since a baseline."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.common.records.result import PASS, Result
from harness.common.records.stack import StackRun
from harness.report.merge import can_clear, is_whole
from harness.report.summary import Summary

REGRESSED, UNTESTED, STILL_BROKEN, FIXED = "regressed", "no longer tested", "still broken", "fixed"


@dataclass(frozen=True)
class ResultChange:
    kind: str
    summary: Summary
    """The baseline's, where the whole stack is gone."""
    now: Result
    before: Result | None = None
    accepted: str | None = None
    """The reason that the expectations give."""


def latest(summaries: Sequence[Summary]) -> list[Summary]:
    """Without those whose name has since been run whole, and as hard, on that machine with other packages."""

    def key(one: Summary) -> str:
        return repr([one.run.header.name, one.hardware, one.run.header.injected])

    whole: dict[str, list[StackRun]] = collections.defaultdict(list)
    for one in summaries:
        whole[key(one)] += filter(is_whole, one.runs)

    def is_superseded(one: Summary) -> bool:
        later = (run for run in whole[key(one)] if run.header.started > one.started)
        has_findings = any(result.severity for result in one.run.results)
        return any(not has_findings or all(can_clear(run, part) for part in one.runs) for run in later)

    return [one for one in summaries if not is_superseded(one)]


def paired(now: Sequence[Summary], baseline: Sequence[Summary]) -> list[tuple[Summary | None, Summary | None]]:
    """By name and GPU model. The CPU, the driver and the packages may differ: they are what an upgrade changes.

    With one stack on each side, the names may differ too.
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
    """A failure that the baseline does not have is a regression, whether the case passed there or never ran."""
    summary = now or baseline
    assert summary
    old = {result.key: result for result in baseline.run.results if result.ran} if baseline else {}
    for result in now.run.results if now else ():
        before = old.pop(result.key, None)
        if kind := _kind(result, before):
            yield ResultChange(kind, summary, result, before)
    for before in old.values():
        case = Result(before.case, before.target, before.stage, before.kind)
        if now and before.failed and _loads(now, before.case):
            yield ResultChange(FIXED, summary, case.with_(status=PASS), before)
        else:
            why = (
                now.run.obstacle or "the case is not among the results" if now else "the stack is not among the results"
            )
            yield ResultChange(UNTESTED, summary, case.with_(reason=why), before)


def _kind(now: Result, before: Result | None) -> str | None:
    if not now.ran:
        return UNTESTED if before else None
    was = before.severity if before else 0
    if now.severity > was:
        return REGRESSED if before or now.failed else None
    if was:
        return STILL_BROKEN if now.severity else FIXED
    return None


def _loads(summary: Summary, case: str) -> bool:
    """An import or a file of cases has a result only while it fails."""
    if case.startswith("import "):
        return case.removeprefix("import ") in summary.run.environment.versions
    return any(result.ran and result.case.startswith(f"{case}::") for result in summary.run.results)
