"""Sets of results in a few words."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.common.output import listed
from harness.common.records.result import NOT_RUN, STATUSES, Result
from harness.common.records.target import Target


@dataclass(frozen=True)
class Cell:
    """The cases of one stage on one target."""

    results: Sequence[Result]
    footnotes: Mapping[str, int]

    @property
    def status(self) -> str:
        return min((result.status for result in self.results), key=STATUSES.index)

    @property
    def text(self) -> str:
        if self.status == NOT_RUN:
            reason = self.results[0].reason or ""
            return f"not run ({self.footnotes[reason]})" if reason in self.footnotes else f"not run: {reason}"
        count = sum(result.status == self.status for result in self.results)
        return self.status if count == len(self.results) else f"{self.status} {count}/{len(self.results)}"


def footnotes(checks: Sequence[Result]) -> dict[str, int]:
    """Each reason for not running that is too long for a cell, and its number."""
    reasons = dict.fromkeys(result.reason or "" for result in checks if not result.ran)
    return {reason: number for number, reason in enumerate((one for one in reasons if one != "no GPU"), 1)}


def grid(checks: Sequence[Result], targets: Sequence[Target], notes: Mapping[str, int]) -> dict[str, list[Cell | None]]:
    """By stage, a cell per target; None where the stage has no case for that target."""
    cells: dict[str, dict[str, list[Result]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for result in checks:
        cells[result.stage][result.target].append(result)
    names = [str(target) for target in targets]
    return {stage: [Cell(row[name], notes) if name in row else None for name in names] for stage, row in cells.items()}


def by_target(checks: Sequence[Result]) -> dict[str, str]:
    """For each target's label, how its checks ended."""
    groups = collections.defaultdict(list)
    for result in checks:
        groups[result.target].append(result)
    return {Target.named(name).label: _tally(results) for name, results in groups.items()}


def _tally(results: Sequence[Result]) -> str:
    counts = collections.Counter(result.status for result in results)
    reasons = listed((result.reason or "" for result in results if not result.ran), 2)
    words = {NOT_RUN: f"not run: {reasons}"}
    return ", ".join(f"{counts[status]} {words.get(status, status)}" for status in STATUSES if counts[status])
