"""What the runs measured of each known issue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from harness.known.catalogue import Issue, catalogue
from harness.records.result import AFFECTED, NOT_AFFECTED, NOT_RUN, PROBE, Result
from harness.report.summary import Summary
from harness.system.cuda import numbers


@dataclass(frozen=True)
class Measurement:
    summary: Summary
    result: Result
    version: str | None
    """Of the issue's axis, in this stack."""


@dataclass(frozen=True)
class Finding:
    issue: Issue
    measurements: list[Measurement]
    """From the oldest version on."""

    def versions(self, status: str) -> list[str]:
        chosen = (one for one in self.measurements if one.result.status == status)
        return list(dict.fromkeys(one.version or one.summary.run.header.name for one in chosen))

    @property
    def status(self) -> str:
        return next((status for status in (AFFECTED, NOT_AFFECTED) if self.versions(status)), NOT_RUN)

    @property
    def reasons_not_run(self) -> list[str]:
        return list(dict.fromkeys(one.result.reason or "" for one in self.measurements if not one.result.ran))


def findings(summaries: Sequence[Summary]) -> list[Finding]:
    """Of each issue whose probe was collected. A run with an injected fault measures no release."""
    found: dict[str, list[Measurement]] = {name: [] for name in catalogue()}
    for summary in summaries:
        for result in summary.run.results:
            if result.kind == PROBE and result.known in found and not summary.run.header.injected:
                version = summary.all_versions.get(catalogue()[result.known].axis)
                found[result.known].append(Measurement(summary, result, version))
    return [
        Finding(catalogue()[name], sorted(own, key=lambda one: numbers(one.version or "")))
        for name, own in found.items()
        if own
    ]
