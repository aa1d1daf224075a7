"""Collects what the runs measured of each known issue, and lays it out by version."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.common.known.catalogue import EVIDENCE, Issue, Range, catalogue
from harness.common.output import abridged
from harness.common.packages import numbers
from harness.common.records.result import AFFECTED, NOT_AFFECTED, NOT_RUN, Result
from harness.report.summary import Summary

MEASURED = EVIDENCE[0]


@dataclass(frozen=True)
class Measurement:
    summary: Summary
    result: Result
    version: str | None
    """This stack's version of the package that decides the issue."""


@dataclass(frozen=True)
class VersionSpan:
    """A piece of an issue's strip: a version that a stack has, or a range from the catalogue."""

    versions: str
    status: str
    evidence: str
    """Empty for a version that is untested."""
    detail: str
    stacks: Sequence[Summary] = ()

    @property
    def label(self) -> str:
        if not self.evidence:
            return "untested"
        words = f"{self.evidence} {'affected' if self.status == AFFECTED else 'good'}"
        return f"{words} earlier" if self.evidence == MEASURED and not self.stacks else words


@dataclass(frozen=True)
class IssueEvidence:
    issue: Issue
    measurements: list[Measurement]
    """Sorted from the oldest version to the newest."""

    def versions(self, status: str) -> list[str]:
        chosen = (one for one in self.measurements if one.result.status == status)
        return list(dict.fromkeys(one.version or one.summary.title for one in chosen))

    def stacks(self, status: str) -> list[str]:
        return [one.summary.title for one in self.measurements if one.result.status == status]

    @property
    def status(self) -> str:
        return next((status for status in (AFFECTED, NOT_AFFECTED) if self.versions(status)), NOT_RUN)

    @property
    def reasons_not_run(self) -> list[str]:
        return list(dict.fromkeys(one.result.reason or "" for one in self.measurements if not one.result.ran))

    @property
    def failed(self) -> list[str]:
        """The stacks in which the probe itself broke, which says nothing of the issue."""
        return [one.summary.title for one in self.measurements if one.result.failed]

    @property
    def strip(self) -> list[VersionSpan]:
        """The versions that ran and the catalogue's ranges, in order."""
        sides = ((NOT_AFFECTED, self.issue.good), (AFFECTED, self.issue.affected))
        spans = [self._catalogued(status, one) for status, ranges in sides for one in ranges]
        tried = list(self._tried())
        repeated = {(span.versions, span.status, span.evidence) for span in tried}
        spans = [span for span in spans if span.detail or (span.versions, span.status, span.evidence) not in repeated]
        return sorted([*spans, *tried], key=_position)

    def _catalogued(self, status: str, span: Range) -> VersionSpan:
        own = next((one for one in span.when if re.match(rf"{re.escape(self.issue.axis)}[<>=!]", one)), "")
        others = ", ".join(one for one in span.when if one != own)
        versions = own.removeprefix(self.issue.axis).removeprefix("==") or "any"
        return VersionSpan(versions, status, span.evidence, others and f"with {others}")

    def _tried(self) -> Iterator[VersionSpan]:
        by_version: dict[str, dict[str, list[Summary]]] = {}
        for one in self.measurements:
            status = one.result.status if one.result.status in (AFFECTED, NOT_AFFECTED) else NOT_RUN
            if one.version or status != NOT_RUN:
                by_version.setdefault(one.version or one.summary.title, {}).setdefault(status, []).append(one.summary)
        for version, found in by_version.items():
            ran = [status for status in (NOT_AFFECTED, AFFECTED) if status in found]
            for status in ran:
                # Both outcomes at one version: something else in the stack decides.
                detail = abridged("in ", (one.title for one in found[status]), most=1) if len(ran) > 1 else ""
                yield VersionSpan(version, status, MEASURED, detail, found[status])
            if not ran:
                yield VersionSpan(version, NOT_RUN, "", "", found[NOT_RUN])


def _position(span: VersionSpan) -> tuple[int, ...]:
    """A range stands at its lower end, before the versions in it."""
    return () if span.versions.startswith("<") else numbers(span.versions.lstrip(">="))


def _version(summary: Summary, axis: str) -> str | None:
    if axis == "k2-cuda" and "k2" in summary.run.environment.versions:
        axis = "cuda"  # k2 refuses to import beside a torch of another CUDA
    return summary.all_versions.get(axis, "").partition("+")[0] or None


def issue_evidence(summaries: Sequence[Summary]) -> list[IssueEvidence]:
    """Gather the results of each issue's probe. An injected fault or a stand-in GPU measures nothing."""
    found: dict[str, list[Measurement]] = {name: [] for name in catalogue()}
    for summary in summaries:
        for result in summary.probes:
            if result.known in found and not summary.label:
                version = _version(summary, catalogue()[result.known].axis)
                found[result.known].append(Measurement(summary, result, version))
    return [
        IssueEvidence(catalogue()[name], sorted(own, key=lambda one: numbers(one.version or "")))
        for name, own in found.items()
        if own
    ]
