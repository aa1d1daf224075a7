"""Decides whether an upgrade may go ahead, given a baseline, expectations, or both."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.common import errors
from harness.common.output import listed, place_of
from harness.common.records.result import PASS, Result
from harness.common.records.stack import NOT_RUN, StackRun
from harness.report.expectations import Expectation
from harness.report.merge import can_clear, is_whole
from harness.report.summary import Summary, signature_of

REGRESSED, UNTESTED, STILL_BROKEN, FIXED = "regressed", "no longer tested", "still broken", "fixed"
ACCEPTED = "accepted"
KINDS = (REGRESSED, UNTESTED, STILL_BROKEN, FIXED, ACCEPTED)
_WHOLE_STACK = "the whole stack"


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
    for result in now.run.results if now else ():
        before = old.pop(result.key, None)
        if kind := _kind(result, before):
            yield ResultChange(kind, summary, result, before)
    for before in old.values():
        case = Result(before.case, before.target, before.stage, before.kind)
        if now and before.failed and _loads(now, before.case):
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
    if was:
        return STILL_BROKEN if now.severity else FIXED
    return None


def _loads(summary: Summary, case: str) -> bool:
    """Say whether an import or a file of cases now loads. These have a result only while they fail."""
    if case.startswith("import "):
        return case.removeprefix("import ") in summary.run.environment.versions
    return any(result.ran and result.case.startswith(f"{case}::") for result in summary.run.results)


@dataclass(frozen=True)
class ChangeGroup:
    """Changes of one kind with one cause."""

    kind: str
    changes: Sequence[ResultChange]

    @property
    def why(self) -> str:
        return self.changes[0].accepted or self.changes[0].shown.reason or ""

    @property
    def move(self) -> str:
        first = self.changes[0]
        return f"{first.before.status} → {first.now.status}" if first.before else first.now.status

    @property
    def stacks(self) -> str:
        return listed(change.summary.title for change in self.changes)

    @property
    def cases(self) -> str:
        return listed((place_of(change.now) for change in self.changes), 1)


@dataclass(frozen=True)
class Gate:
    pairs: Sequence[tuple[Summary | None, Summary | None]]
    """Each stack and its baseline."""
    expectations: Sequence[Expectation]

    @classmethod
    def of(cls, now: Sequence[Summary], baseline: Sequence[Summary], expectations: Sequence[Expectation]) -> Gate:
        return cls(paired(now, baseline), expectations)

    @cached_property
    def baseline(self) -> list[Summary]:
        return [old for _, old in self.pairs if old]

    @cached_property
    def changes(self) -> list[ResultChange]:
        found: list[ResultChange] = []
        for now, old in self.pairs:
            own = list(changes(now, old))
            is_untested = now and (now.status == NOT_RUN or not now.run.complete)
            if now and is_untested and not any(change.kind == UNTESTED for change in own):
                reason = "the run was cut short" if now.run.failures else now.run.reason
                own.append(ResultChange(UNTESTED, now, Result(_WHOLE_STACK, "", "", reason=reason)))
            found += map(self._judged, own)
        return found

    def _judged(self, change: ResultChange) -> ResultChange:
        for entry in self.expectations:
            if change.kind != FIXED and entry.accepts(change.summary, change.now):
                return dataclasses.replace(change, kind=ACCEPTED, accepted=entry.reason)
        return change

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = collections.Counter(change.kind for change in self.changes)
        return {kind: counts[kind] for kind in KINDS}

    @cached_property
    def by_kind(self) -> dict[str, list[ChangeGroup]]:
        """Group the changes by kind and then by cause, the worst kind first."""
        groups = collections.defaultdict(list)
        for change in sorted(self.changes, key=lambda change: KINDS.index(change.kind)):
            cause = signature_of(change.shown) if change.shown.ran else change.shown.reason
            groups[change.kind, change.accepted, cause, change.before and change.before.status].append(change)
        kinds = collections.defaultdict(list)
        for own in groups.values():
            kinds[own[0].kind].append(ChangeGroup(own[0].kind, own))
        return dict(kinds)

    @property
    def exit_code(self) -> int:
        """As in ``harness run``, what was not tested is neither a pass nor a failure."""
        if self.counts[REGRESSED]:
            return errors.FAILED
        return errors.UNTESTED if self.counts[UNTESTED] else errors.FINE

    def name_of(self, kind: str) -> str:
        """Name a kind of change for the reader. With no baseline, nothing can have regressed."""
        return kind if self.baseline else {REGRESSED: "unexpected", UNTESTED: "not tested"}.get(kind, kind)

    @property
    def headline(self) -> str:
        outcome = {errors.FINE: "passes", errors.FAILED: "fails", errors.UNTESTED: "is undecided"}[self.exit_code]
        counts = ", ".join(f"{count:,} {self.name_of(kind)}" for kind, count in self.counts.items() if count)
        return f"The gate {outcome}: {counts or ('nothing changed' if self.baseline else 'nothing failed')}."

    @cached_property
    def warnings(self) -> list[str]:
        """What the counts leave out."""
        found = []
        for now, old in ((now, old) for now, old in self.pairs if now and old):
            efforts = [f"{one.run.header.depth} with seed {one.run.header.seed}" for one in (now, old)]
            if efforts[0] != efforts[1]:
                found.append(f"{now.title} ran at {efforts[0]}, and its baseline at {efforts[1]}.")
            tested = {result.known for result in old.probes if result.ran}
            if new := [name for name in now.caveats if name not in tested]:
                found.append(f"{now.title} is affected by {listed(new)}, which its baseline did not test.")
        return found

    @cached_property
    def stale(self) -> list[str]:
        """Expectations that could be narrowed or removed."""
        return [line for entry in self.expectations for line in self._stale(entry)]

    def _stale(self, entry: Expectation) -> Iterator[str]:
        passing, is_used = [], any(entry.accepts(change.summary, change.now) for change in self.changes)
        for now in (now for now, _ in self.pairs if now and not entry.is_for_not_run):
            ran = [result for result in now.run.results if result.ran and entry.covers(now, result)]
            is_used = is_used or any(result.severity and entry.accepts(now, result) for result in ran)
            if ran and not any(result.severity for result in ran):
                passing.append(now.title)
        if passing and (entry.names_cases or not is_used):
            yield f"Now passes on {listed(passing)}: {entry}. {'Narrow' if is_used else 'Remove'} it."
        elif not is_used:
            yield f"Matches nothing: {entry}."
