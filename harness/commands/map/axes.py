"""Turns ``--vary`` into the axes of a table."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.commands.bisect.releases import CUDA_BUILDS, Release, releases_of
from harness.common.errors import BadInput, NotRun
from harness.common.packages import canonical
from harness.report.table import Axis
from harness.stacks.resolving.pythons import find_python, python_series

PYTHON, CUDA = "python", "cuda"


def axes_of(varied: Sequence[str], channels: tuple[str, ...], say: Callable[[str], None]) -> tuple[Axis, ...]:
    """Make an axis of each package. One that is named twice gets the releases of both ranges."""
    versions: dict[str, set[str]] = {}
    for text in varied:
        wanted = _requirement(text)
        if wanted.name == PYTHON:
            found = pythons_in(wanted.specifier, channels, say)
        elif wanted.name == CUDA:
            found = _cuda_builds(wanted.specifier)
        else:
            found = last_of_each_series(versions_in(wanted.name, wanted.specifier, channels))
        if not found:
            raise BadInput(f"--vary {text}: it has no release that installs on Linux with Python 3.7 or newer")
        versions.setdefault(wanted.name, set()).update(found)
    return tuple(_axis(package, sorted(own, key=_order), channels) for package, own in versions.items())


def _axis(package: str, versions: Sequence[str], channels: tuple[str, ...]) -> Axis:
    pythons = {}
    if package not in (PYTHON, CUDA):
        for version in versions:
            if release := releases_by_version(package, channels).get(version):
                pythons[version] = tuple(filter(release.suits, python_series()))
    return Axis(package, tuple(versions), pythons)


def _requirement(text: str) -> Requirement:
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        raise BadInput(f"--vary {text!r}: expected a package and perhaps a range, such as 'numpy>=1.24,<2'") from None
    if wanted.url or wanted.marker or wanted.extras:
        raise BadInput(f"--vary {text!r}: give only a package and a range. Its extras go in --with")
    wanted.name = canonical(wanted.name)
    return wanted


def _order(version: str) -> Version:
    return Version(version.replace("cpu", "0"))


@functools.cache
def releases_by_version(package: str, channels: tuple[str, ...]) -> dict[str, Release]:
    """List a package's releases on the channels. Where those lack it, it comes from the index, as in any stack."""
    releases = []
    if channels:
        with contextlib.suppress(BadInput):
            releases = releases_of(package, channels=channels)
    return {str(release.version): release for release in releases or releases_of(package) if not release.obstacle}


def versions_in(package: str, wanted: SpecifierSet, channels: tuple[str, ...]) -> list[str]:
    """List the releases in a range, oldest first. As with pip, a yanked one counts only if nothing else does."""
    releases = [release for release in releases_by_version(package, channels).values() if release.version in wanted]
    offered = [release for release in releases if not release.yanked]
    return [str(release.version) for release in offered or releases]


def last_of_each_series(versions: Sequence[str]) -> list[str]:
    """Keep the last release of each series. Of a single series keep all, since then they are what is asked about."""
    last = {(Version(version).major, Version(version).minor): version for version in versions}
    if len(last) == 1:
        return list(versions)
    return list(last.values())


@functools.cache
def can_have(python: str) -> bool:
    with contextlib.suppress(NotRun):
        find_python(python)
        return True
    return False


def pythons_in(wanted: SpecifierSet, channels: tuple[str, ...], say: Callable[[str], None]) -> list[str]:
    """List the series of Python in a range, and say which of them this machine cannot get."""
    series = [python for python in python_series() if python in wanted or f"{python}.99" in wanted]
    if channels:
        return series
    for python in series:
        if not can_have(python):
            say(f"Python {python} was not tested: it is not on this machine, and uv cannot fetch it")
    return list(filter(can_have, series))


def _cuda_builds(wanted: SpecifierSet) -> list[str]:
    builds = [f"{number // 10}.{number % 10}" for number in CUDA_BUILDS]
    if not wanted:
        return ["cpu", *builds]
    return list(wanted.filter(builds))
