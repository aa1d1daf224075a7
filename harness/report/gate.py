"""Whether an upgrade may go ahead, given a baseline, expectations, or both."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.common import errors
from harness.common.output import listed, place_of
from harness.common.records.result import Result
from harness.common.records.stack import NOT_RUN
from harness.report.changes import FIXED, REGRESSED, STILL_BROKEN, UNTESTED, ResultChange, changes, paired
from harness.report.expectations import Expectation
from harness.report.summary import Summary, signature_of

ACCEPTED = "accepted"
KINDS = (REGRESSED, UNTESTED, STILL_BROKEN, FIXED, ACCEPTED)
_WHOLE_STACK = "the whole stack"


@dataclass(frozen=True)
class Group:
    """Changes of one kind with one cause."""

    kind: str
    changes: Sequence[ResultChange]

    @property
    def why(self) -> str:
        first = self.changes[0]
        return first.accepted or (first.before if self.kind == FIXED and first.before else first.now).reason or ""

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
        for entry in self.expectations if change.kind != FIXED else ():
            if entry.accepts(change.summary, change.now):
                return dataclasses.replace(change, kind=ACCEPTED, accepted=entry.reason)
        return change

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = collections.Counter(change.kind for change in self.changes)
        return {kind: counts[kind] for kind in KINDS}

    @cached_property
    def by_kind(self) -> dict[str, list[Group]]:
        """Those that there are, the worst first."""
        groups = collections.defaultdict(list)
        for change in sorted(self.changes, key=lambda change: KINDS.index(change.kind)):
            shown = change.before if change.kind == FIXED and change.before else change.now
            cause = signature_of(shown) if shown.ran else shown.reason
            groups[change.kind, change.accepted, cause, change.before and change.before.status].append(change)
        kinds = collections.defaultdict(list)
        for own in groups.values():
            kinds[own[0].kind].append(Group(own[0].kind, own))
        return dict(kinds)

    @property
    def exit_code(self) -> int:
        """As ``harness run``'s: what was not tested is neither a pass nor a failure."""
        return errors.FAILED if self.counts[REGRESSED] else errors.UNTESTED if self.counts[UNTESTED] else errors.FINE

    def name_of(self, kind: str) -> str:
        """With no baseline, nothing can have regressed."""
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
