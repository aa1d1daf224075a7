"""Finds the release that added or removed a name, and the package that ships a library."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.version import Version

from harness.commands.bisect.releases import Release
from harness.commands.doctor.facts.names import definitions, has, may_compute
from harness.commands.doctor.facts.wheel import Wheel, releases_with_wheels, wheel_of
from harness.commands.doctor.kinds.cause import Use
from harness.commands.search.nearest_change import nearest_change
from harness.common.packages import numbers

_MOST_SUPPLIERS = 8


@dataclass(frozen=True)
class Having:
    """The releases that have a name. A bound that was not looked for, or does not exist, is None."""

    added: Version | None = None
    removed: Version | None = None

    def __str__(self) -> str:
        bounds = {">=": self.added, "<": self.removed}
        return ",".join(f"{operator}{version.public}" for operator, version in bounds.items() if version)

    def describe(self, name: str) -> str:
        changes = {"added": self.added, "removed": self.removed}
        return " and ".join(f"{version} {verb} {name}" for verb, version in changes.items() if version)


def _up_to(package: str, version: str | None) -> list[Release]:
    """List the releases up to this one. Two numbers mean a series, and no version means the newest."""
    stated = numbers(version or "")
    return [release for release in releases_with_wheels(package) if release.version.release[: len(stated)] <= stated]


def wheel_for(package: str, version: str | None) -> Wheel | None:
    """Open the wheel of this version, or with no version the newest."""
    stated = numbers(version or "")
    for release in _up_to(package, version)[-1:]:
        if release.version.release[: len(stated)] == stated:
            return wheel_of(release)
    return None


def next_wheel(package: str, version: str) -> Wheel | None:
    """Open the wheel of the release after this one."""
    for release in releases_with_wheels(package)[len(_up_to(package, version)) :][:1]:
        return wheel_of(release)
    return None


def releases_having(package: str, version: str | None, use: Use) -> Having | None:
    """Find the nearest releases that have what this version lacks. With no version, find the latest that have it."""
    releases, older = releases_with_wheels(package), _up_to(package, version)[::-1]

    def has_it(release: Release) -> bool:
        return has(wheel_of(release), use)

    def after(release: Release) -> Version:
        return releases[releases.index(release) + 1].version

    # A member is only looked for as a word of its class, so that the newest has it does not show that it is new.
    if not older or ((version or use.member) and has_it(older[0])):
        return None
    if use.member and not definitions(wheel_of(older[0]), str(use.name)):
        return None
    # The older releases go first. If a name went and came back, the caller was written before it went.
    if not (last := nearest_change(older, has_it)):
        if not (version and has_it(releases[-1])):
            return None
        first = nearest_change(releases[len(older) : -1], has_it, releases[-1]) or releases[-1]
        return Having(added=first.version)
    having = Having()
    if last != older[0]:
        if may_compute(wheel_of(releases[releases.index(last) + 1]), use):
            return None
        having = Having(removed=after(last))
    if not version and (lacking := nearest_change(older[older.index(last) :], lambda release: not has_it(release))):
        having = Having(after(lacking), having.removed)
    if having == Having():
        return None
    return having


def supplier_of(library: str, wheel: Wheel) -> Requirement | None:
    """Find which of a wheel's requirements ships a library. Those that are named like either are looked at first."""
    words = {wheel.release.package, library.removeprefix("lib").partition(".")[0][:5].lower()}
    likeliest = sorted(wheel.requirements, key=lambda needed: not any(word in needed.name for word in words))
    for needed in likeliest[:_MOST_SUPPLIERS]:
        allowed = [release for release in releases_with_wheels(needed.name) if release.version in needed.specifier]
        if allowed and ships(wheel_of(allowed[-1]), library):
            return needed
    return None


def ships(wheel: Wheel, library: str) -> bool:
    return any(file.rpartition("/")[2] == library for file in wheel.sizes)
