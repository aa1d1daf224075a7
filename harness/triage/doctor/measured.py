"""Lists the stacks that the committed report shows to work, and finds the one nearest to an environment."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common.packages import CORE_PACKAGES, numbers
from harness.common.system.cuda import why_not_on

FILE = Path(__file__).with_name("measured.json")
"""Written by ``tools/publish_report.py``."""
_WEIGHTS = {"torch": 4.0, "k2": 1.0, "python": 1.0, "numba": 0.5, "torchaudio": 0.5, "pytorch-lightning": 0.5}
_MINORS_PER_MAJOR = 14


@dataclass(frozen=True)
class Measured:
    name: str
    versions: dict[str, str]
    ran_on: str
    date: str
    install: str
    affected: list[str]
    not_affected: list[str]

    @property
    def headline(self) -> str:
        return ", ".join(
            f"{name} {self.versions[name]}" for name in ("python", *CORE_PACKAGES) if name in self.versions
        )


def measured_stacks() -> list[Measured]:
    return [Measured(**fields) for fields in json.loads(FILE.read_text("utf-8"))["stacks"]]


def nearest_working(stacks: Iterable[Measured], versions: Mapping[str, str], avoid: Sequence[str]) -> Measured | None:
    """Choose the nearest stack that is free of the issues to ``avoid`` and fits the GPU. For k2, it must have k2."""

    def rank(stack: Measured) -> tuple[object, ...]:
        own = stack.versions
        unfit = "capability" in versions and why_not_on(own["cuda"], versions["capability"], versions.get("driver"))
        distance = sum(
            weight * (abs(_position(versions[name]) - _position(own[name])) if name in own else _MINORS_PER_MAJOR)
            for name, weight in _WEIGHTS.items()
            if name in versions
        )
        has, lacks = (sum(issue in found for issue in avoid) for found in (stack.affected, stack.not_affected))
        return has, -lacks, bool(unfit), distance, -_position(own["torch"])

    return min((stack for stack in stacks if "k2" in stack.versions or "k2" not in versions), key=rank, default=None)


def _position(version: str) -> int:
    major, minor = (*numbers(version), 0, 0)[:2]
    return major * _MINORS_PER_MAJOR + minor
