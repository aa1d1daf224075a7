"""Collects what the probes measured of each known issue, in runs and in tables, and lays it out by version."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.common.known.catalogue import EVIDENCE, Issue, Range, catalogue
from harness.common.output import abridged
from harness.common.packages import numbers
from harness.common.records.result import AFFECTED, FAILURES, NOT_AFFECTED, NOT_RUN
from harness.report.summary import Summary
from harness.report.table import Table
from harness.stacks.specs.issue_ranges import holds

MEASURED = EVIDENCE[0]
_ANSWERS = (NOT_AFFECTED, AFFECTED)


@dataclass(frozen=True)
class Measurement:
    source: str
    """The stack or the cell in which the probe ran."""
    status: str
    reason: str
    installed: Mapping[str, str]
    version: str | None
    """Its version of the package that decides the issue."""
    spared_by: str = ""
    """Another package's release that is free of the issue, so that this says nothing of ``version``."""

    @property
    def label(self) -> str:
        return self.spared_by or self.version or self.source


@dataclass(frozen=True)
class VersionSpan:
    """A piece of an issue's strip: versions that were run, or a range from the catalogue."""

    versions: str
    status: str
    evidence: str
    """Empty for a version that is untested."""
    detail: str
    sources: Sequence[str] = ()

    @property
    def label(self) -> str:
        if not self.evidence:
            return "untested"
        outcome = "affected" if self.status == AFFECTED else "good"
        if self.evidence == MEASURED and not self.sources:
            return f"{self.evidence} {outcome} earlier"
        return f"{self.evidence} {outcome}"


@dataclass(frozen=True)
class IssueEvidence:
    issue: Issue
    measurements: list[Measurement]
    """Sorted from the oldest version to the newest."""

    def versions(self, status: str) -> list[str]:
        return list(dict.fromkeys(probe.label for probe in self.measurements if probe.status == status))

    def stacks(self, status: str) -> list[str]:
        return [probe.source for probe in self.measurements if probe.status == status]

    @cached_property
    def by_release(self) -> dict[str, str]:
        """Give the answer for each release on which the probe gave one. One affected stack is enough."""
        answers: dict[str, str] = {}
        for probe in self.measurements:
            if probe.version and probe.status in _ANSWERS and not probe.spared_by:
                answers[probe.version] = min(probe.status, answers.get(probe.version, NOT_AFFECTED))
        return answers

    def stretches(self, status: str) -> list[list[str]]:
        """List each run of releases with this answer, between which the probe gave no other."""
        runs = itertools.groupby(self.by_release, self.by_release.__getitem__)
        return [list(releases) for answer, releases in runs if answer == status]

    def in_words(self, status: str) -> str:
        """Name what gave this answer, as in ``torch 2.0.1 to 2.5.1, 2.8.0``."""
        spans = ", ".join(map(_from_to, self.stretches(status)))
        others = [label for label in self.versions(status) if label not in self.by_release]
        return "; ".join(filter(None, [spans and f"{self.issue.axis} {spans}", *others]))

    @property
    def status(self) -> str:
        return next((status for status in (AFFECTED, NOT_AFFECTED) if self.versions(status)), NOT_RUN)

    @property
    def reasons_not_run(self) -> list[str]:
        return list(dict.fromkeys(probe.reason for probe in self.measurements if probe.status == NOT_RUN))

    @property
    def failed(self) -> list[str]:
        """The stacks in which the probe itself broke, which says nothing of the issue."""
        return [probe.source for probe in self.measurements if probe.status in FAILURES]

    @property
    def strip(self) -> list[VersionSpan]:
        """The versions that ran and the catalogue's ranges, in order."""
        sides = ((NOT_AFFECTED, self.issue.good), (AFFECTED, self.issue.affected))
        spans = [self._catalogued(status, span) for status, ranges in sides for span in ranges if self._adds(span)]
        return sorted([*spans, *_joined(list(self._tried()))], key=_position)

    def _adds(self, span: Range) -> bool:
        """Tell whether a catalogued range says anything that the probes in this report do not."""
        if span.evidence != MEASURED or len(span.when) > 1:
            return True
        return not any(holds(span.when[0], {self.issue.axis: version}) for version in self.by_release)

    def _catalogued(self, status: str, span: Range) -> VersionSpan:
        own = next((part for part in span.when if re.match(rf"{re.escape(self.issue.axis)}[<>=!]", part)), "")
        others = ", ".join(part for part in span.when if part != own)
        versions = own.removeprefix(self.issue.axis).removeprefix("==") or "any"
        return VersionSpan(versions, status, span.evidence, others and f"with {others}")

    def _tried(self) -> Iterator[VersionSpan]:
        by_label: dict[str, dict[str, list[str]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for probe in self.measurements:
            if probe.status in _ANSWERS:
                by_label[probe.label][probe.status].append(probe.source)
            elif probe.version:
                by_label[probe.label][NOT_RUN].append(probe.source)
        for label, found in by_label.items():
            ran = [status for status in _ANSWERS if status in found]
            for status in ran:
                detail = ""
                if len(ran) > 1:  # both outcomes at one version: something else in the stack decides
                    detail = abridged("in ", found[status], most=1)
                yield VersionSpan(label, status, MEASURED, detail, found[status])
            if not ran:
                yield VersionSpan(label, NOT_RUN, "", "", found[NOT_RUN])


def _from_to(releases: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([releases[0], releases[-1]]))


def _joined(spans: Sequence[VersionSpan]) -> Iterator[VersionSpan]:
    """Make one span of three or more releases in a row that ended alike."""
    for _, group in itertools.groupby(spans, lambda span: (span.status, span.detail, bool(numbers(span.versions)))):
        first, *rest = group
        if len(rest) < 2 or not numbers(first.versions):
            yield from (first, *rest)
        else:
            sources = [source for span in (first, *rest) for source in span.sources]
            releases = [span.versions for span in (first, *rest)]
            yield VersionSpan(_from_to(releases), first.status, first.evidence, f"{len(releases)} releases", sources)


def _position(span: VersionSpan) -> tuple[bool, tuple[int, ...]]:
    """A range stands at its lower end, before the versions in it. Another package's release comes last."""
    if span.versions.startswith("<"):
        return False, ()
    position = numbers(span.versions.lstrip(">="))
    return not position, position


def _measurement(issue: Issue, source: str, status: str, reason: str, versions: Mapping[str, str]) -> Measurement:
    axis = issue.axis
    if axis == "k2-cuda" and "k2" in versions:
        axis = "cuda"  # k2 refuses to import beside a torch of another CUDA
    # conda's torch 2.3.1 calls itself 2.3.1.post100, after its build.
    version = re.sub(r"(\.post\d{3})?(\+.*)?$", "", versions.get(axis, "")) or None
    if status != NOT_AFFECTED:
        return Measurement(source, status, reason, versions, version)
    return Measurement(source, status, reason, versions, version, _spared_by(issue, versions))


def _spared_by(issue: Issue, versions: Mapping[str, str]) -> str:
    """Name the other packages whose releases keep a stack out of every affected range."""
    sparing = {}
    for span in issue.affected:
        unmet = [re.split(r"[^\w-]", part)[0] for part in span.when if holds(part, versions) is False]
        others = [package for package in unmet if package != issue.axis]
        if not others:
            return ""
        sparing.update({package: f"{package} {versions[package].partition('+')[0]}" for package in others})
    return ", ".join(sparing.values())


def issue_evidence(summaries: Sequence[Summary], tables: Sequence[Table] = ()) -> list[IssueEvidence]:
    """Gather the results of each issue's probe. An injected fault or a stand-in GPU measures nothing."""
    found = collections.defaultdict(list)

    def add(name: str, source: str, status: str, reason: str, versions: Mapping[str, str]) -> None:
        if issue := catalogue().get(name):
            found[name].append(_measurement(issue, source, status, reason, versions))

    for summary in summaries:
        if not summary.label:
            for probe in summary.probes:
                add(probe.known or "", summary.title, probe.status, probe.reason or "", summary.all_versions)
    for cell in (cell for table in tables if not table.is_stand_in for cell in table.cells):
        for status, names in ((AFFECTED, cell.affected), (NOT_AFFECTED, cell.not_affected)):
            for name in names:
                add(name, cell.name, status, "", cell.installed)
    return [
        IssueEvidence(issue, sorted(found[name], key=lambda probe: numbers(probe.version or "")))
        for name, issue in catalogue().items()
        if name in found
    ]
