"""What a search found."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from harness.triage.bisect.line import Boundary
from harness.triage.bisect.locked_env import LockedEnv, PackageChange, changes_between
from harness.triage.bisect.trial_runner import Step
from harness.triage.search.boundary import CONFIDENCE


@dataclass
class Culprit:
    package: str
    last_good: str | None = None
    first_bad: str | None = None
    last_bad: str | None = None
    first_fixed: str | None = None
    dates: dict[str, str] = field(default_factory=dict)
    """By version."""
    untestable: dict[str, str] = field(default_factory=dict)
    """Releases that hide a boundary, each with the reason. The versions beside them then bound a range."""
    moves_with: list[str] = field(default_factory=list)
    confidence: float | None = None
    failure_rate: float | None = None

    def add(self, crossing: Boundary, *, is_fix: bool = False) -> Culprit:
        if is_fix:
            self.last_bad, self.first_fixed = crossing.bad.label, crossing.good.label
        else:
            self.last_good, self.first_bad = crossing.good.label, crossing.bad.label
        self.dates.update({one.label: one.date for one in (crossing.good, crossing.bad) if one.date})
        self.untestable.update(crossing.hidden)
        self.confidence = round(min(self.confidence or 1, crossing.boundary.confidence), 4)
        self.failure_rate = self.failure_rate or round(crossing.boundary.failure_rate, 2)
        return self

    @property
    def is_exact(self) -> bool:
        return not self.untestable and (self.confidence or 1) >= CONFIDENCE

    def __str__(self) -> str:
        labels = {"last good": self.last_good, "first bad": self.first_bad}
        labels["last bad"] = self.last_bad if self.last_bad != self.first_bad else None
        labels["first fixed" if self.is_exact else "fixed by"] = self.first_fixed
        parts = [
            f"{label} {version}" + (f" ({self.dates[version]})" if version in self.dates else "")
            for label, version in labels.items()
            if version
        ]
        return f"{self.package}: {', '.join(parts)}"


@dataclass
class Answer:
    culprits: list[Culprit] = field(default_factory=list)
    good: Step | None = None
    bad: Step | None = None
    """The two sides of the boundary."""
    remarks: list[str] = field(default_factory=list)
    reason: str | None = None
    """Why there is no answer."""

    @property
    def is_found(self) -> bool:
        return bool(self.culprits) and all(culprit.is_exact for culprit in self.culprits)

    @property
    def changes(self) -> list[PackageChange]:
        return (
            changes_between(self.good, self.bad)
            if isinstance(self.good, LockedEnv) and isinstance(self.bad, LockedEnv)
            else []
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "outcome": "found" if self.is_found else "inconclusive",
            "reason": self.reason,
            "culprits": [dataclasses.asdict(culprit) for culprit in self.culprits],
            "changes": [dataclasses.asdict(change) for change in self.changes],
            "remarks": self.remarks,
        }
