"""Writes the report as lines for a terminal. These are the outputs of ``harness run`` and ``harness report``."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.text import Text

from harness.common.errors import FAILED, FINE
from harness.common.known.catalogue import catalogue
from harness.common.output import counted, listed
from harness.common.records.finding import SHOWN
from harness.common.records.result import NOT_RUN, STATUSES, Result
from harness.report.differences import differences
from harness.report.frameworks import frameworks_on
from harness.report.gate import Gate
from harness.report.json_report import as_json, overview_as_json
from harness.report.output import Line
from harness.report.overview import Overview
from harness.report.summary import Summary
from harness.report.terminal_text import bold, table, text

_CAUSES_SHOWN = _TESTS_SHOWN = 10
_STAND_INS = {
    "cpu-scalar": "the CPU without its vector instructions",
    "cudasim": "Numba's simulator of a GPU",
    "fake-device": "a torch device written in Python",
}
_STACKS_IN_FULL = 24
"""With more stacks than this, each gets only one line."""


@dataclass(frozen=True)
class RunOutput:
    """The results of a run on some stacks."""

    summaries: Sequence[Summary]
    exit_code: int
    last_lines: Sequence[str]
    """Such as where the report was written."""

    def lines(self) -> Iterator[Line]:
        yield from report_lines(self.summaries)
        yield from self.last_lines

    def to_json(self) -> dict[str, Any]:
        return as_json(self.summaries)


@dataclass(frozen=True)
class ReportOutput:
    """Merged results, with the gate's verdict if there is a gate."""

    overview: Overview
    page: Path

    @property
    def exit_code(self) -> int:
        if self.overview.gate:
            return self.overview.gate.exit_code
        return FINE

    def lines(self) -> Iterator[Line]:
        yield from overview_lines(self.overview)
        yield f"Report: {self.page}"

    def to_json(self) -> dict[str, Any]:
        return overview_as_json(self.overview)


def report_lines(summaries: Sequence[Summary]) -> Iterator[Line]:
    """Yield what failed in each stack, and then the verdicts. Stages with no failure get a row only with ``-v``."""
    if len(summaries) <= _STACKS_IN_FULL:
        for number, summary in enumerate(summaries):
            if number:
                yield ""
            yield from _stack_lines(summary)
    yield from _difference_lines(summaries)
    yield ""
    yield from _explanations(summaries)
    yield from map(_verdict_line, summaries)


def overview_lines(overview: Overview) -> Iterator[Line]:
    """Yield the report, and then the recommendations, the warnings and the gate."""
    yield from report_lines(overview.summaries)
    yield ""
    for pick in overview.picks:
        yield f"{pick.heading}: {pick.summary.title}"
    for onset in overview.history[:_CAUSES_SHOWN]:
        yield text(f"{onset.place} in {onset.stack} {onset.words}", "caveats")
    for slowdown in overview.slowdowns[:_CAUSES_SHOWN]:
        yield text(f"Slower: {slowdown}", "caveats")
    for growth in overview.memory_growth[:_CAUSES_SHOWN]:
        yield text(f"More memory: {growth}", "caveats")
    for warning in overview.warnings:
        yield text(f"Warning: {warning}", "caveats")
    if overview.gate:
        yield from _gate_lines(overview.gate)


def _verdict_line(summary: Summary) -> Text:
    detail = summary.run.reason or _where(summary.coverage)
    if failed := sum(test.failed for test in summary.tests):
        detail = f"with failures in {failed:,} of {counted(len(summary.tests), 'test')}"
    verdict = summary.status if summary.label else summary.scoped_verdict  # the title has the label
    verdict = verdict.replace("(one command)", "for your command").replace("(probes only)", "for known bugs alone")
    return text(f"{summary.title}: ") + text(verdict, summary.status) + text(f", {detail}")


def _where(coverage: str) -> str:
    if coverage == "nothing":
        return "before any check could run"
    return f"on {coverage}"


def _explanations(summaries: Sequence[Summary]) -> Iterator[str]:
    """Explain the words of ours that the lines about these stacks have."""
    targets = {name for summary in summaries for name in summary.run.targets_covered}
    if imitated := [f"{name} is {meaning}" for name, meaning in _STAND_INS.items() if name in targets]:
        yield f"A stand-in only imitates other hardware, and proves nothing about it: {'; '.join(imitated)}."
    if any(result.stage.startswith("census-") for summary in summaries for result in summary.run.failures):
        yield "A stage named census-* checks single operations that speech recipes call."


def _gate_lines(gate: Gate) -> Iterator[Line]:
    for summary, changes in gate.package_changes:
        yield f"\nPackages that differ in {summary.title}:"
        for change in changes:
            yield f"  {change}"
    for kind, groups in gate.by_kind.items():
        yield f"\n{gate.name_of(kind).capitalize()}: {counted(gate.counts[kind], 'case')}"
        for group in groups[:_CAUSES_SHOWN]:
            yield f"  {group.move} in {group.stacks}: {group.cases}\n    {group.why}"
        if rest := groups[_CAUSES_SHOWN:]:
            yield f"  The report has {counted(len(rest), 'more cause')}."
    yield ""
    for line in gate.stale:
        yield text(line, "caveats")
    yield text(gate.headline, {FINE: "works", FAILED: "broken"}.get(gate.exit_code, "caveats"))


def _difference_lines(summaries: Sequence[Summary]) -> Iterator[Line]:
    found = differences(summaries)
    if found:
        yield bold(f"\nTests that differ between the stacks: {len(found)}")
    for difference in found[:_TESTS_SHOWN]:
        yield f"  {difference.case}"
        for outcome in difference.outcomes:
            result = outcome.result
            where = f" in {outcome.stacks}"
            if result.reason:
                where += f": {result.reason}"
            yield _labelled(f"    {result.status}", result.status, where)
    if rest := found[_TESTS_SHOWN:]:
        yield f"  The report has {len(rest)} more."


def _stack_lines(summary: Summary) -> Iterator[Line]:
    yield bold(summary.title)
    yield "; ".join(filter(None, [summary.versions, summary.hardware]))
    yield from _cause_lines(summary)
    if summary.checks and not summary.run.probes_only:
        yield from _stage_lines(summary)
    yield from summary.notes
    for tested in frameworks_on([summary]):
        name = text(f"{tested.framework.title} {tested.release}: ")
        yield name + _labelled(tested.verdict, tested.status, f", {_where(tested.coverage)}")
    yield from _probe_lines(summary)
    yield from _finding_lines(summary)
    yield from _remark_lines(summary)


def _cause_lines(summary: Summary) -> Iterator[Line]:
    for cause in summary.causes[:_CAUSES_SHOWN]:
        first, *others = cause.results
        where = f" {summary.place_of(first)}"
        if others:
            where += f" (and {len(others)} more)"
        yield _labelled(first.status, first.status, where)
        yield f"  {first.reason}\n  rerun: {cause.rerun}"
        if issue := catalogue().get(first.known or ""):
            yield f"  known issue {issue.id}. {issue.workaround}"
    if rest := summary.causes[_CAUSES_SHOWN:]:
        yield f"The report has {len(rest)} more causes."


def _stage_lines(summary: Summary) -> Iterator[Line]:
    if _is_verbose():
        yield from _grid_lines(summary, summary.checks)
        return
    if failed := {result.stage for result in summary.checks if result.failed}:
        yield from _grid_lines(summary, [result for result in summary.checks if result.stage in failed])
    for target in summary.targets:
        if str(target) not in summary.run.targets_covered and not (target.is_stand_in or target.mode or failed):
            first = next(result for result in summary.checks if result.target == str(target))
            yield text(f"{summary.target_label(str(target))}: ") + _worst([first], {})
    counts = Counter(result.status for result in summary.checks)
    tally = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    yield f"Checks: {tally}. -v lists each stage, and why any did not run."


def _grid_lines(summary: Summary, checks: Sequence[Result]) -> Iterator[Line]:
    """Yield a row per stage. To save width, a stand-in or precision on which nothing ran gets a line, not a column."""
    reasons = dict.fromkeys(result.reason or "" for result in checks if not result.ran)
    reasons.pop("no GPU", None)  # short enough for the table itself
    footnotes = {reason: number for number, reason in enumerate(reasons, 1)}
    rows: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in checks:
        rows[result.stage][result.target].append(result)
    below = [f"({number}) {reason}" for reason, number in footnotes.items()]
    columns = []
    for target in summary.targets:
        if str(target) in summary.run.targets_covered or not (target.is_stand_in or target.mode):
            columns.append(str(target))
        elif first := next((result for result in checks if result.target == str(target)), None):
            below.append(f"{summary.target_label(str(target))}: {_worst([first], footnotes)}")
    grid = table("stage", *map(summary.target_label, columns))
    for stage, row in rows.items():
        grid.add_row(text(stage), *(_worst(row[column], footnotes) for column in columns))
    yield grid
    for line in below:
        yield text(line, NOT_RUN)


def _worst(results: Sequence[Result], footnotes: Mapping[str, int]) -> Text:
    """Give the worst status of some results, and how many have it."""
    if not results:
        return text("")
    status = min((result.status for result in results), key=STATUSES.index)
    if status == NOT_RUN:
        reason = results[0].reason or ""
        if reason in footnotes:
            return text(f"not run ({footnotes[reason]})", status)
        return text(f"not run: {reason}", status)
    count = sum(result.status == status for result in results)
    if count == len(results):
        return text(status, status)
    return text(f"{status} {count}/{len(results)}", status)


def _probe_lines(summary: Summary) -> Iterator[Line]:
    in_full = summary.affected
    if not _is_verbose():
        in_full = [result for result in in_full if not result.note][:SHOWN]
    for result in in_full:
        words = f" {result.known} on {summary.target_label(result.target)}: {result.reason}"
        if result.note:
            yield _labelled("note", NOT_RUN, words)
        else:
            yield _labelled(result.status, result.status, words)
    if counts := Counter(result.status for result in summary.probes):
        tally = ", ".join(f"{count} {name}" for name, count in counts.items())
        line = f"Probes of known issues: {tally}."
        if rest := summary.affected[len(in_full) :]:
            line += f" -v adds {listed(str(result.known) for result in rest)}."
        yield line


def _finding_lines(summary: Summary) -> Iterator[Line]:
    if summary.trials:
        tally = f"Exploring: {counted(len(summary.findings), 'finding')} in {counted(summary.trials, 'trial')}."
        if len(summary.findings) > SHOWN:
            tally += " The report has them all."
        yield tally
    for finding in summary.findings[:SHOWN]:
        words = f" on {summary.target_label(finding.target)}: {finding.summary}\n  {finding.script}"
        if finding.known:
            words += f" (known: {finding.known})"
        yield _labelled("finding", "caveats", words)


def _remark_lines(summary: Summary) -> Iterator[Line]:
    for result in summary.remarks[:_CAUSES_SHOWN]:
        if result.note:
            yield _labelled("note", NOT_RUN, f" {result.remark}")
        else:
            yield _labelled("caveat", "caveats", f" {result.remark}")
    if rest := summary.remarks[_CAUSES_SHOWN:]:
        yield f"The report has {counted(len(rest), 'more fault')} of the installed packages."


def _labelled(label: str, status: str, words: str) -> Text:
    """Join a label, in the colour of a status, and plain words."""
    return Text.assemble(text(label, status), text(words))


def _is_verbose() -> bool:
    return logging.getLogger(__name__).isEnabledFor(logging.INFO)
