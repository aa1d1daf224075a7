"""Prints the report in a terminal."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console
from rich.text import Text

from harness.common.known.catalogue import catalogue
from harness.common.output import counted, listed
from harness.common.records.finding import SHOWN
from harness.common.records.result import NOT_RUN, STATUSES, Result
from harness.report.differences import differences
from harness.report.frameworks import frameworks_on
from harness.report.gate import Gate
from harness.report.overview import Overview
from harness.report.summary import Summary
from harness.report.terminal_text import table, text

_CAUSES_SHOWN = _TESTS_SHOWN = 10
_STACKS_IN_FULL = 24
"""With more stacks than this, each gets only one line."""


def print_report(console: Console, summaries: Sequence[Summary]) -> None:
    """Print what failed in each stack, and then the verdicts. Stages with no failure get a row only with ``-v``."""
    if len(summaries) <= _STACKS_IN_FULL:
        for summary in summaries:
            _print_stack(console, summary)
    _print_differences(console, summaries)
    console.print()
    for summary in summaries:
        detail = summary.run.reason or f"on {summary.coverage}"
        if failed := sum(test.failed for test in summary.tests):
            detail = f"with failures in {failed:,} of {counted(len(summary.tests), 'test')}"
        verdict = text(summary.status if summary.label else summary.verdict, summary.status)  # the title has the label
        console.print(text(f"{summary.title}: "), verdict, text(f", {detail}"), sep="", soft_wrap=True)


def print_overview(console: Console, overview: Overview) -> None:
    print_report(console, overview.summaries)
    lines = [text(f"{pick.heading}: {pick.summary.title}") for pick in overview.picks]
    lines += [text(f"Slower: {slowdown}", "caveats") for slowdown in overview.slowdowns[:_CAUSES_SHOWN]]
    lines += [text(f"More memory: {growth}", "caveats") for growth in overview.memory_growth[:_CAUSES_SHOWN]]
    lines += [text(f"Warning: {warning}", "caveats") for warning in overview.warnings]
    if overview.gate:
        lines += _gate_lines(overview.gate)
    console.print()
    for line in lines:
        console.print(line, soft_wrap=True)


def _gate_lines(gate: Gate) -> Iterator[Text]:
    for summary, changes in gate.package_changes:
        yield text(f"\nPackages that differ in {summary.title}:")
        yield from (text(f"  {change}") for change in changes)
    for kind, groups in gate.by_kind.items():
        yield text(f"\n{gate.name_of(kind).capitalize()}: {counted(gate.counts[kind], 'case')}")
        for group in groups[:_CAUSES_SHOWN]:
            yield text(f"  {group.move} in {group.stacks}: {group.cases}\n    {group.why}")
        if groups[_CAUSES_SHOWN:]:
            yield text(f"  The report has {counted(len(groups) - _CAUSES_SHOWN, 'more cause')}.")
    yield text("")
    yield from (text(line, "caveats") for line in gate.stale)
    yield text(gate.headline, {0: "works", 1: "broken"}.get(gate.exit_code, "caveats"))


def _print_differences(console: Console, summaries: Sequence[Summary]) -> None:
    found = differences(summaries)
    if found:
        console.print(f"\nTests that differ between the stacks: {len(found)}", style="bold")
    for difference in found[:_TESTS_SHOWN]:
        console.print(text(f"  {difference.case}"), soft_wrap=True)
        for outcome in difference.outcomes:
            result = outcome.result
            words = f" in {outcome.stacks}: {result.reason}" if result.reason else f" in {outcome.stacks}"
            console.print(text(f"    {result.status}", result.status), text(words), sep="", soft_wrap=True)
    if found[_TESTS_SHOWN:]:
        console.print(f"  The report has {len(found) - _TESTS_SHOWN} more.")


def _is_verbose() -> bool:
    return logging.getLogger(__name__).isEnabledFor(logging.INFO)


def _print_stages(console: Console, summary: Summary) -> None:
    if _is_verbose():
        _print_grid(console, summary, summary.checks)
        return
    if failed := {result.stage for result in summary.checks if result.failed}:
        _print_grid(console, summary, [result for result in summary.checks if result.stage in failed])
    for target in summary.targets:
        if str(target) not in summary.run.targets_covered and not (target.is_stand_in or target.mode or failed):
            first = next(result for result in summary.checks if result.target == str(target))
            console.print(text(f"{summary.target_label(str(target))}: "), _worst([first], {}), sep="", soft_wrap=True)
    counts = Counter(result.status for result in summary.checks)
    tally = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    console.print(text(f"Checks: {tally}. -v lists each stage, and why any did not run."), soft_wrap=True)


def _print_grid(console: Console, summary: Summary, checks: Sequence[Result]) -> None:
    """Print a row per stage. To save width, a stand-in or precision on which nothing ran gets a line, not a column."""
    reasons = dict.fromkeys(result.reason or "" for result in checks if not result.ran)
    reasons.pop("no GPU", None)  # short enough for the table itself
    footnotes = {reason: number for number, reason in enumerate(reasons, 1)}
    rows: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in checks:
        rows[result.stage][result.target].append(result)
    lines, columns = [f"({number}) {reason}" for reason, number in footnotes.items()], []
    for target in summary.targets:
        if str(target) in summary.run.targets_covered or not (target.is_stand_in or target.mode):
            columns.append(target)
        elif first := next((result for result in checks if result.target == str(target)), None):
            lines.append(f"{summary.target_label(str(target))}: {_worst([first], footnotes)}")
    grid = table("stage", *(summary.target_label(str(target)) for target in columns))
    for stage, row in rows.items():
        grid.add_row(text(stage), *(_worst(row[str(target)], footnotes) for target in columns))
    console.print(grid)
    for line in lines:
        console.print(text(line, NOT_RUN), soft_wrap=True)


def _worst(results: Sequence[Result], footnotes: Mapping[str, int]) -> Text:
    """Give the worst status of some results, and how many have it."""
    if not results:
        return text("")
    status = min((result.status for result in results), key=STATUSES.index)
    if status == NOT_RUN:
        reason = results[0].reason or ""
        return text(f"not run ({footnotes[reason]})" if reason in footnotes else f"not run: {reason}", status)
    count = sum(result.status == status for result in results)
    return text(status if count == len(results) else f"{status} {count}/{len(results)}", status)


def _print_probes(console: Console, summary: Summary) -> None:
    in_full = summary.affected
    if not _is_verbose():
        in_full = [result for result in in_full if not result.note][:SHOWN]
    for result in in_full:
        label = text("note", "not-run") if result.note else text(result.status, result.status)
        words = f" {result.known} on {summary.target_label(result.target)}: {result.reason}"
        console.print(label, text(words), sep="", soft_wrap=True)
    if counts := Counter(result.status for result in summary.probes):
        tally = ", ".join(f"{count} {name}" for name, count in counts.items())
        rest = dict.fromkeys(str(result.known) for result in summary.affected[len(in_full) :])
        others = f" -v adds {listed(rest)}." if rest else ""
        console.print(text(f"Probes of known issues: {tally}.{others}"), soft_wrap=True)


def _print_findings(console: Console, summary: Summary) -> None:
    if summary.trials:
        tally = f"Exploring: {counted(len(summary.findings), 'finding')} in {counted(summary.trials, 'trial')}."
        console.print(text(tally + " The report has them all." * (len(summary.findings) > SHOWN)))
    for finding in summary.findings[:SHOWN]:
        known = f" (known: {finding.known})" if finding.known else ""
        words = f" on {summary.target_label(finding.target)}: {finding.summary}\n  {finding.script}{known}"
        console.print(text("finding", "caveats"), text(words), sep="", soft_wrap=True)


def _print_remarks(console: Console, summary: Summary) -> None:
    for result in summary.remarks[:_CAUSES_SHOWN]:
        label = text("note", "not-run") if result.note else text("caveat", "caveats")
        console.print(label, text(result.remark), soft_wrap=True)
    if rest := summary.remarks[_CAUSES_SHOWN:]:
        console.print(f"The report has {counted(len(rest), 'more fault')} of the installed packages.")


def _print_stack(console: Console, summary: Summary) -> None:
    console.print()
    console.print(text(summary.title), style="bold", soft_wrap=True)
    console.print(text("; ".join(filter(None, [summary.versions, summary.hardware]))), soft_wrap=True)
    _print_causes(console, summary)
    if summary.checks and not summary.run.probes_only:
        _print_stages(console, summary)
    for note in summary.notes:
        console.print(text(note), soft_wrap=True)
    for one in frameworks_on([summary]):
        name = text(f"{one.framework.title} {one.release}: ")
        console.print(name, text(one.verdict, one.status), text(f", on {one.coverage}"), sep="", soft_wrap=True)
    _print_probes(console, summary)
    _print_findings(console, summary)
    _print_remarks(console, summary)


def _print_causes(console: Console, summary: Summary) -> None:
    for cause in summary.causes[:_CAUSES_SHOWN]:
        first, others = cause.results[0], len(cause.results) - 1
        where = f" {summary.place_of(first)}" + (f" (and {others} more)" if others else "")
        console.print(text(first.status, first.status), text(where), sep="", soft_wrap=True)
        console.print(text(f"  {first.reason}\n  rerun: {cause.rerun}"), soft_wrap=True)
        if issue := catalogue().get(first.known or ""):
            console.print(text(f"  known issue {issue.id}. {issue.workaround}"), soft_wrap=True)
    if len(summary.causes) > _CAUSES_SHOWN:
        console.print(f"The report has {len(summary.causes) - _CAUSES_SHOWN} more causes.")
