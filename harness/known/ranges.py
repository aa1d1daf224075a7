"""Where an environment lies among an issue's versions. This is for advice: only a probe measures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from harness.known.catalogue import Issue, Range

AFFECTED, GOOD, UNKNOWN, OUTSIDE = "affected", "good", "unknown", "outside"


@dataclass(frozen=True)
class Standing:
    place: str
    """In an affected range, in a good one, outside all, or unknown for want of a version."""
    range: Range | None = None
    lacking: tuple[str, ...] = ()


def standing(issue: Issue, versions: Mapping[str, str]) -> Standing:
    for place, ranges in ((AFFECTED, issue.affected), (GOOD, issue.good)):
        for one in ranges:
            if all(holds(condition, versions) for condition in one.when):
                return Standing(place, one)
    for one in issue.affected:
        answers = {Requirement(condition).name: holds(condition, versions) for condition in one.when}
        if False not in answers.values():
            return Standing(UNKNOWN, one, tuple(name for name, answer in answers.items() if answer is None))
    return Standing(OUTSIDE)


def holds(condition: str, versions: Mapping[str, str]) -> bool | None:
    """None where the version is unknown. A nightly counts as the release that it leads to."""
    requirement = Requirement(condition)
    if requirement.name not in versions:
        return None
    try:
        return Version(versions[requirement.name]).base_version in requirement.specifier
    except InvalidVersion:  # such as a CUDA of "cpu"
        return False
