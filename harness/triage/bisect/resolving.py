"""Resolving one release with the rest held still, or a whole environment as of a date."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.version import Version

from harness.common.errors import NotRun
from harness.common.packages import numbers
from harness.stacks.index import all_files
from harness.stacks.k2_wheels import correct_wheel
from harness.stacks.lock import Rules, resolve
from harness.stacks.pythons import Python, find_python, python_series
from harness.stacks.spec import LATEST, Spec, requirement_name
from harness.stacks.uv import Unreachable
from harness.triage.bisect.locked_env import LockedEnv
from harness.triage.bisect.releases import Release

# An older wheel is better than an hour's build that fails.
_WHEELS_ONLY = tuple(
    f"--only-binary={name}"
    for name in ("numpy", "scipy", "llvmlite", "numba", "torch", "torchaudio", "k2", "scikit-learn", "pandas", "grpcio")
)
_LAST_TORCH_WITH_K2_ON_THE_DEFAULT_INDEX = Version("1.13.1")
_GRACE_DAYS = 30


@dataclass(frozen=True)
class Resolver:
    python: str
    requirements: tuple[str, ...]
    held: LockedEnv | None = None
    """What to keep wherever the release allows it."""
    since: str | None = None
    """No step is resolved as of a day before this one. None: each is resolved as of today."""
    overrides: tuple[str, ...] = ()
    force: bool = False
    """Install the release even where another package's metadata forbids it."""

    def as_of(self, date: str) -> LockedEnv:
        python = find_python(self.python)
        spec = Spec("bisect", self.python, packages=self.requirements, as_of=date)
        return LockedEnv(python, resolve(spec, python, Rules((), _WHEELS_ONLY)))

    def release(self, release: Release) -> LockedEnv:
        """Raises :class:`NotRun` with the last reason, if it resolves as of no date."""
        python = self._python_for(release)
        spec = self._spec(release, python)
        rules = Rules((), _WHEELS_ONLY, self.held.lock.pins if self.held else ())
        *dates, _today = self._dates(release.date_for(python.series))
        for date in dates:
            with contextlib.suppress(NotRun):
                return LockedEnv(python, resolve(dataclasses.replace(spec, as_of=date), python, rules))
        return LockedEnv(python, resolve(spec, python, rules))

    def _dates(self, released: str | None) -> Iterator[str | None]:
        """What a release needs may have come out a few days after it."""
        if released and self.since:
            day = datetime.date.fromisoformat(max(released, self.since))
            yield from (day.isoformat(), (day + datetime.timedelta(_GRACE_DAYS)).isoformat())
        yield None

    def _python_for(self, release: Release) -> Python:
        """Where its wheels run out, the nearest Python that has one."""
        minor = numbers(self.python)[1]
        for series in sorted(python_series(), key=lambda series: abs(numbers(series)[1] - minor)):
            if release.suits(series):
                with contextlib.suppress(NotRun):
                    return find_python(self.python if numbers(series)[1] == minor else series)
        raise NotRun(f"{release.package} {release.version} has no wheel for any Python that can be had")

    def _spec(self, release: Release, python: Python) -> Spec:
        package, version = release.package, release.version
        others = [text for text in self.requirements if requirement_name(text) != package]
        exact = f"{package}{_extras(self.requirements, package)}=={version}"
        if package == "k2":
            urls = [file.url for file in release.files if not version.local or file.suits(python.series)]
            wheel = urls[0] if version.local else correct_wheel(urls, python.series)
            exact = f"k2 @ {wheel}" if wheel else exact
        overrides = [text for text in self.overrides if requirement_name(text) != package]
        spec = Spec("bisect", python.series, overrides=(*overrides, *([exact] if self.force else [])))
        if (
            package == "torch"
            and "k2" in others
            and (version.local or version > _LAST_TORCH_WITH_K2_ON_THE_DEFAULT_INDEX)
        ):
            others.remove("k2")
            return dataclasses.replace(spec, torch=str(version), k2=LATEST, packages=tuple(others))
        if package == "torch" and version.local:
            return dataclasses.replace(spec, torch=str(version), packages=tuple(others))
        return dataclasses.replace(spec, packages=(exact, *others))

    def earliest_day(self) -> str:
        """The first on which every requirement could be met."""
        days = ["1970-01-01"]
        for text in self.requirements:
            with contextlib.suppress(ValueError, Unreachable):  # a path; or it will be said when resolving
                wanted = Requirement(text)
                files = [file for file in all_files(wanted.name) if file.version in wanted.specifier]
                usable = [file for file in files if file.suits(self.python)]
                dates = [file.uploaded for file in [one for one in usable if one.tags] or usable if file.uploaded]
                days.append(min(dates)[:10])
        return max(days)


def _extras(requirements: tuple[str, ...], package: str) -> str:
    named = (Requirement(text) for text in requirements if requirement_name(text) == package and text[0] != "/")
    extras = sorted(extra for requirement in named for extra in requirement.extras)
    return f"[{','.join(extras)}]" if extras else ""


def with_test_tools(setup: LockedEnv) -> LockedEnv:
    """The newest pytest and Hypothesis that suit what is there."""
    spec, rules = Spec("tools", setup.python.series), Rules(("numpy", "pytest>=7", "hypothesis"), _WHEELS_ONLY)
    tools = resolve(spec, setup.python, rules)
    if shared := tuple(setup.pins[pin.name].requirement for pin in tools.pins if pin.name in setup.pins):
        tools = resolve(dataclasses.replace(spec, packages=shared), setup.python, rules)
    added = (pin for pin in tools.pins if pin.name not in setup.pins)
    return LockedEnv(setup.python, dataclasses.replace(setup.lock, pins=(*setup.lock.pins, *added)))


def breaks_metadata(setup: LockedEnv) -> bool:
    spec = Spec("check", setup.python.series, packages=tuple(pin.requirement for pin in setup.lock.pins))
    try:
        resolve(spec, setup.python, Rules(()))
    except NotRun as obstacle:
        return not isinstance(obstacle, Unreachable) and not setup.lock.torch_backend
    return False
