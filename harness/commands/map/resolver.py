"""Resolves the stack of a cell, on a Python that suits its releases."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from harness.commands.map.axes import CUDA, PYTHON, can_have, releases_by_version
from harness.common.errors import NotRun
from harness.common.packages import SPEC_PACKAGES
from harness.report.table import Versions
from harness.runner.subject import Cases, Subject
from harness.stacks.installing.build import Locked
from harness.stacks.installing.checkouts import lock_with_checkouts
from harness.stacks.installing.source_packages import NO_SLOW_BUILDS
from harness.stacks.resolving.lock import TEST_TOOLS, Pin, Rules
from harness.stacks.resolving.pythons import find_python, nearest_first, python_series
from harness.stacks.spec import LATEST, Spec, requirement_name
from harness.stacks.uv.command import Unreachable

_ABOUT_PYTHON = re.compile(r"[Pp]ython|\bcp3\d|usable wheels")


class NotInstallable(NotRun):
    """The packages rule each other out, or have no files for one Python. It is no fault of this machine."""


def tools_for(subject: Subject) -> tuple[str, ...]:
    """Name what is added to every stack. A command gets no more than it needs, or it could lean on the rest."""
    if isinstance(subject, Cases):
        return TEST_TOOLS
    if any(re.search(r"(?<![\w-])pytest(?![\w-])", word) for word in subject.words):
        return ("pytest",)
    return ()


@dataclass(frozen=True)
class CellResolver:
    base: Spec
    """What every cell has. Its Python, if any, is the only one that is tried."""
    tools: tuple[str, ...]
    say: Callable[[str], None]
    pythons: Sequence[str] = dataclasses.field(default_factory=python_series)
    prefer: tuple[Pin, ...] = ()

    def resolve(self, versions: Versions) -> Locked:
        """Lock a cell's stack. Raise :class:`NotInstallable`, or :class:`NotRun` where that cannot be told."""
        refusals = []
        for python in self._pythons_for(versions):
            try:
                return self._lock(self.spec_of({**versions, PYTHON: python}))
            except Unreachable:
                raise
            except NotRun as refusal:
                refusals.append(str(refusal).removeprefix("could not install: "))
                if not _ABOUT_PYTHON.search(refusals[-1]):
                    raise NotInstallable(refusals[-1]) from None
        if not refusals:
            raise NotRun("it needs a Python that is not on this machine, and that uv cannot fetch")
        raise NotInstallable(refusals[0])

    def spec_of(self, versions: Versions) -> Spec:
        """Lay a cell's versions over the base. torch, Numba and k2 become keys, by which their builds are chosen."""
        keys = {name: version for name, version in versions.items() if name in (PYTHON, CUDA, *SPEC_PACKAGES)}
        packages = [f"{name}=={version}" for name, version in versions.items() if name not in keys]
        for text in self.base.packages:
            name = requirement_name(text)
            if name in SPEC_PACKAGES and name not in keys and (version := _as_key(text)):
                keys[name] = version
            else:
                packages.append(text)
        name = ",".join(f"{package}={version}" for package, version in {PYTHON: "", **versions}.items())
        return dataclasses.replace(self.base, name=name, packages=tuple(packages), **keys)  # type: ignore[arg-type]

    def _lock(self, spec: Spec) -> Locked:
        return lock_with_checkouts(spec, Rules(self.tools, NO_SLOW_BUILDS, self.prefer), self.say)

    def _pythons_for(self, versions: Versions) -> Iterator[str]:
        """Yield the Pythons to try. The nearest to ours comes first, so that it changes as seldom as it can."""
        if chosen := versions.get(PYTHON, self.base.python):
            if not self.base.channel:
                find_python(chosen)
            yield chosen
            return
        suitable = [python for python in self.pythons if self._has_files(versions, python)]
        if not suitable:
            raise NotInstallable("no Python has wheels of all of them")
        for python in nearest_first(suitable):
            if self.base.channel or can_have(python):
                yield python

    def _has_files(self, versions: Versions, python: str) -> bool:
        for package, version in versions.items():
            if package != CUDA:
                release = releases_by_version(package, tuple(self.base.channels)).get(version)
                if release and not release.suits(python):
                    return False
        return True


def _as_key(text: str) -> str | None:
    """Give the version that a requirement fixes, as a spec's key has it, or None for a range or a file."""
    if text.startswith("/"):
        return None
    wanted = Requirement(text)
    if wanted.url or wanted.extras or wanted.marker:
        return None
    if not wanted.specifier:
        return LATEST
    exact = re.fullmatch(r"==([^,*]+|\d+\.\d+(?=\.\*))(\.\*)?", str(wanted.specifier))
    return exact and exact[1]
