"""Makes the environments that a search tests: for one release, as of a date, or as a mixture of two."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.version import Version

from harness.commands.bisect.releases import Release, releases_of
from harness.common.errors import NotRun
from harness.common.packages import PackageChange, numbers, version_changes
from harness.stacks.conda.channels import channel_files, solve
from harness.stacks.conda.mixing import has_unmet, moving_with
from harness.stacks.installing.checkouts import lock_spec
from harness.stacks.installing.conda_locks import as_locked
from harness.stacks.installing.source_packages import NO_SLOW_BUILDS
from harness.stacks.resolving.index import all_files
from harness.stacks.resolving.k2_wheels import correct_wheel
from harness.stacks.resolving.lock import CondaPin, Lock, Pin, Rules, resolve
from harness.stacks.resolving.pythons import Python, find_python, nearest_first, python_series
from harness.stacks.spec import LATEST, Spec, requirement_name
from harness.stacks.uv.command import Unreachable

PYTHON = "python"
_LAST_TORCH_WITH_K2_ON_THE_DEFAULT_INDEX = Version("1.13.1")
_GRACE_DAYS = 30


@dataclass(frozen=True)
class LockedEnv:
    """A Python and a lock, which are one step of a search."""

    python: Python
    lock: Lock

    @cached_property
    def pins(self) -> dict[str, Pin]:
        return {pin.name: pin for pin in self.lock.pins}

    @cached_property
    def versions(self) -> dict[str, str]:
        return {PYTHON: self.python.series, **{pin.name: pin.version or str(pin) for pin in self.lock.pins}}

    @cached_property
    def builds(self) -> dict[str, str]:
        """The versions, with each conda package as ``VERSION=BUILD``."""
        return self.versions | {pin.name: f"{pin.version}={pin.build}" for pin in self.lock.conda_pins}

    def changes_to(self, other: LockedEnv) -> list[PackageChange]:
        return version_changes(self.builds, other.builds)

    def channels_of(self, package: str) -> tuple[str, ...]:
        """Give the channels in which to look for a package's other releases, or none if it is from the index."""
        if isinstance(self.pins.get(package), CondaPin):
            return self.lock.channels
        return ()

    def releases_of(self, package: str, ends: Sequence[str]) -> list[Release]:
        """List a package's releases in the place where this environment has it from."""
        pin = self.pins.get(package)
        if not isinstance(pin, CondaPin):
            return releases_of(package, ends)
        found = releases_of(pin.package, ends, self.lock.channels)
        return [dataclasses.replace(release, package=package) for release in found]

    def with_pins(self, added: Iterable[Pin]) -> LockedEnv:
        return LockedEnv(self.python, self.lock.with_pins(added))

    def with_conda_pins(self, pins: Iterable[CondaPin]) -> LockedEnv:
        """Replace all of its conda packages, among which is its Python, and keep its wheels."""
        lock = dataclasses.replace(self.lock, pins=tuple(pins)).with_pins(self.lock.wheel_pins)
        return LockedEnv(as_locked(Spec("search"), lock).python, lock)


def mixed(before: LockedEnv, after: LockedEnv, taken: Collection[str], *, callers: bool = False) -> LockedEnv:
    """Return ``before`` with these packages as ``after`` has them, whatever their metadata says.

    A conda package brings the libraries that it is linked to, since it cannot load without them. With
    ``callers`` it also brings the conda packages that are linked to it.
    """
    taken = moving_with(before.pins, after.pins, taken, callers=callers)

    def side_of(name: str) -> LockedEnv:
        return after if name in taken else before

    pins = []
    for name in sorted({*before.pins, *after.pins}):
        side = side_of(name)
        if before.builds.get(name) == after.builds.get(name):
            side = side_of(PYTHON)  # a pin may name the file for one Python
        if name in side.pins:
            pins.append(side.pins[name])
    python = side_of(PYTHON).python
    if python.path:
        pins = [pin for pin in pins if not isinstance(pin, CondaPin)]
    channels = tuple(dict.fromkeys([*before.lock.channels, *after.lock.channels]))
    return LockedEnv(python, dataclasses.replace(side_of("torch").lock, pins=tuple(pins), channels=channels))


def linked_libraries(before: LockedEnv, after: LockedEnv, taken: Collection[str]) -> tuple[list[str], LockedEnv | None]:
    """Name what these packages bring into a mixture, and give the mixture of that alone, if it is a smaller one."""
    whole = mixed(before, after, taken)
    linked = [change.package for change in before.changes_to(whole) if change.package not in taken]
    libraries = mixed(before, after, linked)
    if linked and libraries.changes_to(whole):
        return linked, libraries
    return linked, None


def with_conda_release(env: LockedEnv, release: Release, free: Collection[str] = ()) -> LockedEnv:
    """Put a release into a conda environment, from where that package came. The ``free`` packages may move.

    So may any other conda package that would forbid it. Raises :class:`NotRun` if nothing makes room for it.
    """
    if release.obstacle:
        raise NotRun(release.obstacle)
    pin = env.pins.get(release.package)
    if not isinstance(pin, CondaPin):
        spec = Spec("bisect", env.python.series, packages=(f"{release.package}=={release.version}",))
        return env.with_pins(resolve(spec, env.python, Rules((), (*NO_SLOW_BUILDS, "--no-deps"))).pins)
    wanted = f"{pin.package} =={_conda_version(release)}"
    if pin.name == "torch" and pin.cuda == "cpu":
        wanted += " *cpu*"
    held = [other for other in env.lock.conda_pins if other.name not in (*free, pin.name)]
    try:
        pins = solve(env.lock.channels, [wanted, *map(str, held)], prefer=env.lock.conda_pins)
    except Unreachable:
        raise
    except NotRun:
        pins = solve(env.lock.channels, [wanted, *(other.package for other in held)], prefer=env.lock.conda_pins)
    return env.with_conda_pins(pins)


def _conda_version(release: Release) -> str:
    """Give the version as conda spells it, which is in the names of its files."""
    return release.files[0].url.rsplit("-", 2)[1]


@dataclass(frozen=True)
class Resolver:
    python: str
    requirements: tuple[str, ...]
    held: LockedEnv | None = None
    """These versions are kept wherever the release allows it."""
    since: str | None = None
    """No step is resolved as of a day before this one. With None, each is resolved as of today."""
    overrides: tuple[str, ...] = ()
    force: bool = False
    """Install the release even where another package's metadata forbids it."""
    channel: str | None = None
    """The conda channel that the steps come from."""
    cuda: str | None = None
    """The build of a channel's torch."""

    def as_of(self, date: str) -> LockedEnv:
        return self._resolve(Spec("bisect", self.python, packages=self.requirements, as_of=date))

    def _resolve(self, spec: Spec) -> LockedEnv:
        if self.channel:
            spec = dataclasses.replace(spec, channel=self.channel, cuda=self.cuda, overrides=())
        found = lock_spec(spec, Rules((), NO_SLOW_BUILDS, self.held.lock.pins if self.held else ()), lambda _: None)
        return LockedEnv(found.python, found.lock)

    def release(self, release: Release) -> LockedEnv:
        """Resolve one release with the rest held still. Raise :class:`NotRun` if it resolves as of no date."""
        if release.obstacle:
            raise NotRun(release.obstacle)
        python = self._python_for(release)
        spec = self._spec(release, python)
        *dates, _today = self._dates(release.date_for(_series(python)))
        for date in dates:
            with contextlib.suppress(NotRun):
                return self._resolve(dataclasses.replace(spec, as_of=date))
        return self._resolve(spec)

    def _dates(self, released: str | None) -> Iterator[str | None]:
        """Yield the dates to try: the release's own, a little later since what it needs may follow it, and today."""
        if released and self.since:
            day = datetime.date.fromisoformat(max(released, self.since))
            yield from (day.isoformat(), (day + datetime.timedelta(_GRACE_DAYS)).isoformat())
        yield None

    def _python_for(self, release: Release) -> str:
        """Choose the search's Python, or the nearest one for which the release has a wheel."""
        minor = numbers(self.python)[1]
        for series in nearest_first(python_series(), to=self.python):
            if release.suits(series):
                python = self.python if numbers(series)[1] == minor else series
                with contextlib.suppress(NotRun):
                    if not self.channel:
                        find_python(python)
                    return python
        raise NotRun(f"{release.package} {release.version} has no build for any Python that can be had")

    def _spec(self, release: Release, python: str) -> Spec:
        package, version = release.package, release.version
        others = [text for text in self.requirements if requirement_name(text) != package]
        if self.channel:
            return Spec("bisect", python, packages=(f"{package}=={version}", *others))
        series = _series(python)
        name = package + _extras(self.requirements, package)
        exact = f"{name}=={version}"
        if release.has_twins and not version.local:
            files = sorted(release.files, key=lambda file: (not file.suits(series), not file.tags))
            exact = f"{name} @ {files[0].url}"
        if package == "k2":
            urls = [file.url for file in release.files if not version.local or file.suits(series)]
            if version.local:
                exact = f"k2 @ {urls[0]}"
            elif wheel := correct_wheel(urls, series):
                exact = f"k2 @ {wheel}"
        overrides = [text for text in self.overrides if requirement_name(text) != package]
        if self.force:
            overrides.append(exact)
        spec = Spec("bisect", python, overrides=tuple(overrides))
        if (
            package == "torch"
            and "k2" in others
            and (release.build or version > _LAST_TORCH_WITH_K2_ON_THE_DEFAULT_INDEX)
        ):
            others.remove("k2")
            return dataclasses.replace(spec, torch=str(version), k2=LATEST, packages=tuple(others))
        if package == "torch" and release.build:
            return dataclasses.replace(spec, torch=str(version), packages=tuple(others))
        return dataclasses.replace(spec, packages=(exact, *others))

    def earliest_day(self) -> str:
        """Find the first day on which every requirement could be met."""
        days = ["1970-01-01"]
        for text in self.requirements:
            with contextlib.suppress(ValueError, Unreachable):  # a path; or it will be said when resolving
                wanted = Requirement(text)
                offered = (self.channel and channel_files(wanted.name, self.channel.split("+"))) or all_files(
                    wanted.name
                )
                files = [file for file in offered if file.version in wanted.specifier]
                usable = [file for file in files if file.suits(self.python)]
                wheels = [file for file in usable if file.tags]
                dates = [file.uploaded for file in wheels or usable if file.uploaded]
                days.append(min(dates)[:10])
        return max(days)


def _series(python: str) -> str:
    return ".".join(python.split(".")[:2])


def _extras(requirements: tuple[str, ...], package: str) -> str:
    named = (Requirement(text) for text in requirements if requirement_name(text) == package and text[0] != "/")
    extras = sorted(extra for requirement in named for extra in requirement.extras)
    if not extras:
        return ""
    return f"[{','.join(extras)}]"


def breaks_metadata(env: LockedEnv) -> bool:
    if env.lock.conda_pins:
        return has_unmet(env.pins)
    spec = Spec("check", env.python.series, packages=tuple(pin.requirement for pin in env.lock.pins))
    try:
        resolve(spec, env.python, Rules(()))
    except NotRun as obstacle:
        return not isinstance(obstacle, Unreachable) and not env.lock.torch_backend
    return False
