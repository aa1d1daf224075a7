"""Changes the user's environment: by a few requirements, or as a whole to another day."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.releases import Release, releases_of
from harness.commands.doctor.misfits import misfits, rules
from harness.common.errors import BadInput, NotRun
from harness.common.packages import is_cuda_library
from harness.stacks.installing.source_packages import wheels_only
from harness.stacks.resolving.lock import Pin, Rules, resolve
from harness.stacks.resolving.torch_builds import backend_options
from harness.stacks.spec import Spec, names_of
from harness.stacks.uv.command import Unreachable, requirements_file


def goes_with_torch(package: str) -> bool:
    """Say whether a package is torch, or is built for one release of it."""
    extensions = (rule.package for rule in rules() if rule.runs_with == ("torch",))
    return package in ("torch", "triton", *extensions) or is_cuda_library(package)


@functools.cache
def installable(package: str, python: str) -> list[Release]:
    """List the releases for this Python, oldest first."""
    with contextlib.suppress(BadInput):  # no index has it
        offered = [release for release in releases_of(package) if not (release.obstacle or release.yanked)]
        return [release for release in offered if release.suits(python)]
    return []


def release_day(version: str, releases: Sequence[Release]) -> str | None:
    return next((release.date for release in releases if release.version.public == version.partition("+")[0]), None)


@dataclass
class Changer:
    start: LockedEnv
    declared: Mapping[str, Sequence[Requirement]]
    """What each installed package requires."""
    kept: Collection[str]
    folder: Path
    _first_days: dict[str, str] = field(default_factory=dict)
    """The day of the first wheel for this Python, of each package that has stood in the way of going back."""

    def offered(self, package: str) -> list[Release]:
        """List a package's releases for this Python, oldest first."""
        return installable(package, self.start.python.series)

    def day_of(self, package: str) -> str | None:
        """Give the day on which the installed version of a package came out."""
        return release_day(self.start.versions.get(package, ""), self.offered(package))

    def releases(self, package: str, *, newer: bool) -> list[Release]:
        """List a package's newer or older releases, the nearest first. Every release of an absent one is older."""
        releases = self.offered(package)
        if releases and package in self.start.pins:
            now = Version(self.start.versions[package].partition("+")[0])
            others = [release for release in releases if Version(release.version.public) != now]
            releases = [release for release in others if (release.version > now) == newer]
        return sorted(releases, key=lambda release: release.version, reverse=not newer)

    def requiring(self, requirements: Sequence[str], from_source: Collection[str] = ()) -> LockedEnv:
        """Meet these, and move only what they need and what would forbid them. Raises :class:`NotRun` if nothing does.

        A requirement that was not met before is left as it is: the user may have overridden it on purpose.
        torch is gigabytes and is tied to the user's GPU, so it moves only for what goes with it.
        """
        before, named = self.start.versions, names_of(requirements)
        held = set(self.kept)
        if not any(map(goes_with_torch, named)):
            held.add("torch")
        constraints = [f"{name}=={before[name]}" for name in sorted(held & self.start.pins.keys())]
        sources = {*from_source, *(pin.name for pin in self.start.lock.pins if pin.is_source and pin.name not in named)}
        options = (*wheels_only(sources), self._option("constraints", constraints))
        moved = set[str]()
        while True:
            resolved = self._resolve([*requirements, *sorted(moved)], Rules((), options, self.start.lock.pins))
            env = self.with_pins(resolved)
            objecting = self._new_objectors(env) - {pin.name for pin in resolved}
            # Metadata does not say which torch a TorchCodec is for, so the resolver would take the newest.
            for name in _misfitting(env.versions) - _misfitting(before) - set(named):
                fitting = [other for other in installable(name, env.python.series) if fits(other, env.versions)]
                objecting |= {f"{name}=={newest.version}" for newest in fitting[-1:]}
            if objecting <= moved:
                return env
            moved |= objecting

    def as_of(self, day: str | None, *, with_torch: bool = False) -> LockedEnv:
        """Take each package back to a day, but not beyond its first wheel for this Python. None means its newest."""
        pins = {pin.name: pin for pin in self.start.lock.wheel_pins}
        held = {name for name, pin in pins.items() if pin.is_source or not (pin.url or ".whl").endswith(".whl")}
        held |= {*self.kept, *(self.declared.keys() - pins.keys())}
        for name in filter(goes_with_torch, pins.keys() - self.kept):
            if with_torch:
                held.discard(name)
            else:
                held.add(name)
        limits = []
        if day:
            limits = [f"{name}<={self.start.versions[name].partition('+')[0]}" for name in pins.keys() - held]
        while True:
            moving = pins.keys() - held
            needed = {needed.name for name in moving for needed in self.declared.get(name, ())}
            options = [*wheels_only(), self._option("constraints", limits), self._option("excludes", held)]
            if day:
                options.append(f"--exclude-newer={day}T23:59:59Z")
                late = {name: first for name, first in self._first_days.items() if first > day}
                options += [f"--exclude-newer-package={name}={first}T23:59:59Z" for name, first in late.items()]
            try:
                return self.with_pins(self._resolve(sorted(moving - needed), Rules((), tuple(options))))
            except Unreachable:
                raise
            except NotRun as obstacle:
                named = [name for name in re.findall(r"\w(?:[\w.-]*\w)?", str(obstacle)) if name in moving]
                if not named:
                    raise
                if not (day and self._learn_first_days(named, day)):
                    held.add(named[0])

    def _learn_first_days(self, packages: Iterable[str], day: str) -> bool:
        """Look up when each had its first wheel for this Python. Say whether that is news, and after the day."""
        python, new = self.start.python.series, set(packages) - self._first_days.keys()
        for name in new:
            wheels = (file for release in installable(name, python) for file in release.files if file.tags)
            days = [file.uploaded[:10] for file in wheels if file.uploaded and file.suits(python)]
            self._first_days[name] = min(days, default="")
        return any(self._first_days[name] > day for name in new)

    def _option(self, kind: str, lines: Iterable[str], file_name: str = "") -> str:
        return f"--{kind}={requirements_file(self.folder, sorted(lines), file_name or kind)}"

    def _resolve(self, requirements: Sequence[str], rules: Rules) -> tuple[Pin, ...]:
        python, options = self.start.python, (*rules.options, *backend_options(self.start.lock.torch_backend))
        rules = dataclasses.replace(rules, sources=self.start.lock.sources)
        spec = Spec("solve", python.series, packages=tuple(requirements))
        return resolve(spec, python, dataclasses.replace(rules, options=options)).pins

    def with_pins(self, pins: Iterable[Pin]) -> LockedEnv:
        changed = {pin.name: pin for pin in pins if pin.version != self.start.versions.get(pin.name)}
        lock = dataclasses.replace(self.start.lock, pins=tuple({**self.start.pins, **changed}.values()))
        return LockedEnv(self.start.python, lock)

    def _new_objectors(self, env: LockedEnv) -> set[str]:
        """Name the installed packages whose requirements were met, and no longer are."""
        found = set()
        for name in self.declared.keys() & self.start.pins.keys():
            for needed in self.declared[name]:
                if needed.name in self.start.pins and _is_met(needed, self.start) and not _is_met(needed, env):
                    found.add(name)
        return found


def _is_met(requirement: Requirement, env: LockedEnv) -> bool:
    return requirement.specifier.contains(env.versions[requirement.name], prereleases=True)


def _misfitting(versions: Mapping[str, str]) -> set[str]:
    return {misfit.package for misfit in misfits(versions)}


def fits(release: Release, versions: Mapping[str, str]) -> bool:
    """Say whether a release is built for the torch of these versions."""
    return release.package not in _misfitting({**versions, release.package: str(release.version)})
