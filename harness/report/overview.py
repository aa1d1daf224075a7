"""Works out what the report says across its stacks."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.common.known.catalogue import Issue, catalogue
from harness.common.output import abridged, counted
from harness.common.records.result import AFFECTED, NOT_AFFECTED, SUITE, Result
from harness.common.records.signature import Signature
from harness.common.records.stack import BROKEN, CAVEATS, NOT_RUN, WORKS
from harness.common.records.target import STAND_INS
from harness.common.system.hardware import STAND_IN_NOTICE
from harness.report import known, merge, recommend, usage
from harness.report.differences import Difference, differences
from harness.report.frameworks import FrameworkOnStack, frameworks_on
from harness.report.gate import Gate
from harness.report.history import Onset, onsets
from harness.report.main_table import MainTable
from harness.report.summary import Summary, is_same_failure, signature_of
from harness.report.table import Axis, Table


@dataclass(frozen=True)
class SharedCause:
    """One failure, in every case and stack that has it."""

    signature: Signature
    failures: Sequence[tuple[Summary, Result]]

    @property
    def summary(self) -> Summary:
        return self.failures[0][0]

    @property
    def first(self) -> Result:
        return self.failures[0][1]

    @property
    def issue(self) -> Issue | None:
        return catalogue().get(self.first.known or "")

    @property
    def stages(self) -> str:
        """The stages that fail, or the tests of a user's suite."""
        names = []
        for _, result in self.failures:
            if result.stage == SUITE:
                names.append(result.case)
            else:
                names.append(result.step or result.stage)
        return abridged(names)

    @property
    def reach(self) -> str:
        targets = (summary.target_label(result.target) for summary, result in self.failures)
        stacks = (summary.title for summary, _ in self.failures)
        return abridged(f"{counted(len(self.failures), 'case')} on ", targets, " in ", stacks)


@dataclass(frozen=True)
class Gap:
    """Checks that did not run, for one reason."""

    reason: str
    cases: int
    stacks: Sequence[str]
    stages: Sequence[str]


@dataclass(frozen=True)
class Overview:
    summaries: Sequence[Summary]
    gate: Gate | None = None
    tables: Sequence[Table] = ()

    @cached_property
    def stacks(self) -> list[Summary]:
        """The stacks, from the newest to the oldest."""
        return sorted(self.summaries, key=lambda stack: stack.recency, reverse=True)

    def number(self, summary: Summary) -> int:
        return next(number for number, stack in enumerate(self.stacks, 1) if stack is summary)

    @property
    def grids(self) -> list[Table]:
        return [table for table in self.tables if table.is_grid and not table.probes_only]

    @cached_property
    def main_table(self) -> MainTable | None:
        return MainTable.of(self.grids, self.known_issues)

    @property
    def other_tables(self) -> list[Table]:
        """The tables of which the main one does not show every cell."""
        shown = []
        if self.main_table:
            shown = [table for table in (self.main_table.lead, *self.main_table.joined) if len(table.axes) == 1]
        return [table for table in self.tables if not (table.probes_only or table in shown)]

    @property
    def bugs_by_release(self) -> list[tuple[Axis, list[known.IssueEvidence]]]:
        """List each package that a table varies, with its known issues that a probe measured on those releases."""
        axes = {axis.package: axis for table in reversed(self.tables) for axis in table.axes}
        found = []
        for axis in reversed(axes.values()):
            own = [evidence for evidence in self.known_issues if evidence.issue.axis == axis.package]
            if own := [evidence for evidence in own if evidence.by_release.keys() & set(axis.versions)]:
                found.append((axis, own))
        return found

    @cached_property
    def history(self) -> list[Onset]:
        return onsets(self.summaries)

    @cached_property
    def picks(self) -> list[recommend.Pick]:
        return recommend.picks(self.stacks)

    @cached_property
    def passed_over(self) -> list[tuple[Summary, str]]:
        return recommend.passed_over(self.stacks)

    @cached_property
    def frameworks(self) -> list[FrameworkOnStack]:
        return frameworks_on(self.stacks)

    @property
    def explored(self) -> list[Summary]:
        return [summary for summary in self.stacks if summary.findings]

    @cached_property
    def known_issues(self) -> list[known.IssueEvidence]:
        """The known issues, with those that affect a stack first, and notes after the others."""
        order = (AFFECTED, NOT_AFFECTED, NOT_RUN)
        return sorted(
            known.issue_evidence(self.stacks, self.tables),
            key=lambda found: (order.index(found.status), found.issue.note),
        )

    @property
    def caveats(self) -> list[known.IssueEvidence]:
        return [found for found in self.known_issues if found.status == AFFECTED and not found.issue.note]

    @property
    def _pairs(self) -> usage.Pairs:
        if self.gate:
            return self.gate.pairs
        return ()

    @cached_property
    def slowdowns(self) -> list[usage.Slowdown]:
        return usage.slowdowns(self.stacks, self._pairs)

    @cached_property
    def memory_growth(self) -> list[usage.MemoryGrowth]:
        return usage.memory_growth(self.stacks, self._pairs)

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.stacks)

    @cached_property
    def warnings(self) -> list[str]:
        baseline = [old for _, old in self._pairs if old]
        everything = [*self.stacks, *baseline]
        injected = [stack.run.header.name for stack in everything if stack.run.header.injected]
        warnings = merge.warnings(self.stacks, baseline)
        if self.gate:
            warnings += self.gate.warnings
        if injected:
            warnings.append(
                abridged("A fault was injected into ", injected, ". Such a run is no evidence about a release.")
            )
        if stand_ins := [stack.run.header.name for stack in everything if stack.has_stand_in_gpu]:
            warnings.append(abridged("In ", stand_ins, f": {STAND_IN_NOTICE}"))
        return warnings

    @cached_property
    def causes(self) -> list[SharedCause]:
        """Group the failures, the widest first. Those of injected faults and stand-in GPUs come last, apart."""
        groups: dict[tuple[Signature, str, str | None], list[tuple[Summary, Result]]] = collections.defaultdict(list)
        by_case: dict[str, list[Result]] = collections.defaultdict(list)
        for summary in self.stacks:
            for cause in summary.causes:
                # Another release may word the failure of the same case differently.
                first, seen = cause.results[0], by_case[cause.results[0].case]
                known_as = next((other for other in seen if is_same_failure(first, other)), first)
                seen.append(known_as)
                key = signature_of(known_as), summary.label, summary.run.header.injected
                groups[key] += [(summary, result) for result in cause.results]
        causes = [SharedCause(signature, failures) for (signature, *_), failures in groups.items()]
        return sorted(causes, key=lambda cause: (bool(cause.summary.label), -len(cause.failures)))

    @cached_property
    def gaps(self) -> list[Gap]:
        groups: dict[str, list[tuple[str, str]]] = collections.defaultdict(list)
        for summary in self.stacks:
            title = summary.title
            for result in summary.checks:
                if not result.ran:
                    groups[result.reason or "no reason was recorded"].append((title, result.stage))
        gaps = [
            Gap(reason, len(own), *(list(dict.fromkeys(names)) for names in zip(*own, strict=True)))
            for reason, own in groups.items()
        ]
        return sorted(gaps, key=lambda gap: -gap.cases)

    @property
    def is_users_own(self) -> bool:
        """Whether only the user's commands ran, so that no stack can be recommended."""
        return all("--" in stack.run.header.selection for stack in self.stacks)

    @property
    def untested(self) -> list[Summary]:
        return [stack for stack in self.stacks if stack.status == NOT_RUN]

    @property
    def limited(self) -> dict[str, list[str]]:
        """The titles of the stacks that did not run the whole pipeline, grouped by their limit."""
        groups = collections.defaultdict(list)
        for stack in self.stacks:
            if stack.limit and not stack.label:
                groups[stack.limit].append(stack.title)
        return groups

    @cached_property
    def ran_on_gpu(self) -> bool:
        return any(stack.ran_on_gpu for stack in self.stacks)

    @property
    def stand_ins(self) -> dict[str, str]:
        devices = {target.device for stack in self.stacks for target in stack.targets}
        return {name: what for name, what in STAND_INS.items() if name in devices}

    @property
    def tally(self) -> list[tuple[Summary, int]]:
        """Count the stacks of each verdict. Each count comes with one such stack as an example."""
        order = (WORKS, CAVEATS, BROKEN, NOT_RUN)
        ranked = sorted(self.stacks, key=lambda stack: (order.index(stack.status), stack.limit))
        counts = collections.Counter(stack.verdict for stack in ranked)
        examples = {stack.verdict: stack for stack in ranked}
        return [(stack, counts[verdict]) for verdict, stack in examples.items()]

    @property
    def period(self) -> str:
        started = [run.header.started[:10] for stack in self.stacks for run in stack.runs]
        days = sorted({*started, *(cell.date for table in self.tables for cell in table.cells if cell.date)})
        return " to ".join(dict.fromkeys(days[:1] + days[-1:]))
