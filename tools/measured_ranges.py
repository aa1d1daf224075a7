"""Writes the ``measured`` ranges of the catalogue's records from the results of their probes."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from harness.common.known.catalogue import FOLDER, Issue, Range
from harness.common.records.result import AFFECTED, NOT_AFFECTED
from harness.report.known import MEASURED, IssueEvidence
from harness.report.overview import Overview

_KEYS = {AFFECTED: "affected", NOT_AFFECTED: "good"}
_PLAIN = re.compile(r"[\w-]+(?:==([\d.]+\d)|>=([\d.]+)(?:,<=([\d.]+))?)")


def _sides(issue: Issue) -> dict[str, Sequence[Range]]:
    return {AFFECTED: issue.affected, NOT_AFFECTED: issue.good}


def _earlier_ends(issue: Issue) -> dict[str, str] | None:
    """Give the answer at each end of a record's measured ranges, or None if more than one package decides it.

    A search found those ends, and often among releases that no table has.
    """
    ends = {}
    for status, ranges in _sides(issue).items():
        for span in ranges:
            found = _PLAIN.fullmatch(span.when[0])
            if len(span.when) > 1 or not span.when[0].startswith(issue.axis):
                return None
            if span.evidence == MEASURED:
                if not found:
                    return None
                ends.update(dict.fromkeys(filter(None, found.groups()), status))
    return ends


def measured_ranges(package: str, answers: dict[str, str], newest: str) -> Iterator[tuple[str, Range]]:
    """Yield each stretch of releases with one answer. That which reaches the newest release is left open."""
    by_version = {Version(release): status for release, status in answers.items()}
    for status, stretch in itertools.groupby(sorted(by_version), by_version.__getitem__):
        first, *rest = stretch
        if max([first, *rest]) >= Version(newest):
            condition = f">={first}"
        elif rest:
            condition = f">={first},<={rest[-1]}"
        else:
            condition = f"=={first}"
        yield status, Range(MEASURED, (package + condition,))


def renewed(text: str, evidence: IssueEvidence, newest: str) -> str:
    """Give a record's text with its measured ranges renewed. A probe's result overrules what the record said."""
    issue = evidence.issue
    ends = _earlier_ends(issue)
    # Without an answer on the newest release, nothing says where an open range ends.
    if ends is None or newest not in evidence.by_release:
        return text
    measured = list(measured_ranges(issue.axis, ends | evidence.by_release, newest))
    if AFFECTED not in dict(measured):
        return text
    comment, lines = "# " if issue.script else "", ""
    for status, earlier in _sides(issue).items():
        ranges = [span for answer, span in measured if answer == status]
        ranges += [span for span in earlier if span.evidence != MEASURED]
        rows = [f"{{ {span.evidence} = {json.dumps(span.when)} }}" for span in ranges]
        line = f"{comment}{_KEYS[status]} = [{', '.join(rows)}]\n"
        if len(line) > 120:
            line = "".join(
                f"{comment}{part}\n" for part in [f"{_KEYS[status]} = [", *(f"  {row}," for row in rows), "]"]
            )
        if ranges:
            lines += line
    array = rf"(?m)^{comment}{{}} = \[(?:.*\]|(?:\n.*)*?\n{comment}\])\n"
    return re.sub(array.format("affected"), lines, re.sub(array.format("good"), "", text))


def renewed_records(overview: Overview) -> dict[Path, str]:
    """Give the text that each record must have, if a table varies its package."""
    records = {}
    for axis, issues in overview.bugs_by_release:
        for evidence in issues:
            path = FOLDER / f"{evidence.issue.id}.{'py' if evidence.issue.script else 'toml'}"
            records[path] = renewed(path.read_text("utf-8"), evidence, axis.versions[-1])
    return records
