"""Finds a Python on PATH, in pyenv or in conda, or else has uv fetch it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from harness.common.errors import NotRun
from harness.common.packages import importance, numbers
from harness.stacks.cache import cache_folder
from harness.stacks.resolving.index import File, all_files
from harness.stacks.uv.command import OFFLINE, Unreachable, uv

_MOST_LOOKED_UP = 40
# The base interpreter, since a venv or a shim that points at it may go away.
_ASK = (
    "import os, platform, sys; "
    "print(platform.python_implementation(), platform.python_version(), os.path.realpath(sys.executable))"
)


@dataclass(frozen=True)
class Python:
    path: Path | None
    """None for one that is a package of a conda lock."""
    version: str

    @property
    def uv_options(self) -> list[str]:
        """Tell uv to resolve for this Python, which need not be installed."""
        if self.path:
            return [f"--python={self.path}"]
        return [f"--python={sys.executable}", f"--python-version={self.version}"]

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])


def find_python(wanted: str | None) -> Python:
    """Find this version, or with none the series that runs us."""
    wanted = wanted or f"{sys.version_info.major}.{sys.version_info.minor}"
    if found := _search(wanted):
        return found
    try:
        uv("python", "install", "--no-bin", "--install-dir", cache_folder() / "pythons", wanted)
    except NotRun as error:
        raise NotRun(f"Python {wanted} is not on PATH, in pyenv or in conda, and uv {error}") from None
    _search.cache_clear()
    if found := _search(wanted):
        return found
    raise NotRun(f"uv fetched Python {wanted}, but it does not start")


def python_series() -> list[str]:
    """List the series that a stack may have, oldest first."""
    return [f"3.{minor}" for minor in range(7, max(sys.version_info.minor, 14) + 1)]


def nearest_first(pythons: Iterable[str], to: str | None = None) -> list[str]:
    """Sort series by how near they are to a Python, or with none to the one that runs us."""
    minor = numbers(to)[1] if to else sys.version_info.minor
    return sorted(pythons, key=lambda series: abs(numbers(series)[1] - minor))


def pythons_for(allowed: Sequence[SpecifierSet], ranges: Mapping[str, SpecifierSet]) -> list[str]:
    """List the series in any of the allowed ranges: first those for which the packages have wheels, nearest to ours."""
    candidates = [series for series in python_series() if _allows(allowed, series)]
    if not candidates:
        needed = " or ".join(map(str, allowed))
        raise NotRun(f"it needs Python {needed}, and stacks have 3.7 to {python_series()[-1]}")
    wheels: list[list[File]] = []
    if len(candidates) > 1 and not os.environ.get(OFFLINE):
        limited = sorted((name for name in ranges if ranges[name]), key=importance)[:_MOST_LOOKED_UP]
        with ThreadPoolExecutor(8) as pool:
            wheels = list(filter(None, pool.map(lambda name: _wheels(name, ranges[name]), limited)))

    def lacking(series: str) -> int:
        return sum(not any(wheel.suits(series) for wheel in own) for own in wheels)

    return sorted(nearest_first(candidates), key=lacking)


def _allows(ranges: Sequence[SpecifierSet], series: str) -> bool:
    return not ranges or any(f"{series}.{patch}" in allowed for allowed in ranges for patch in range(30))


def _wheels(package: str, allowed: SpecifierSet) -> list[File]:
    public = SpecifierSet(re.sub(r"\+[\w.]+", "", str(allowed)))
    try:
        return [file for file in all_files(package) if file.tags and public.contains(file.version, prereleases=True)]
    except Unreachable:  # resolving will say so, or take the last lock
        return []


@functools.cache
def _search(wanted: str) -> Python | None:
    name = "python" + ".".join(wanted.split(".")[:2])
    for folder in _folders():
        with contextlib.suppress(OSError, subprocess.SubprocessError):  # pyenv's shims exist and fail
            answer = subprocess.run([folder / name, "-I", "-c", _ASK], capture_output=True, check=True, timeout=60)
            implementation, version, path = os.fsdecode(answer.stdout).strip().split(" ", 2)
            if implementation == "CPython" and f"{version}.".startswith(f"{wanted}."):
                return Python(Path(path), version)
    return None


def _folders() -> Iterator[Path]:
    home = Path.home()
    yield from map(Path, os.get_exec_path())
    yield Path(sys.executable).parent
    yield from sorted(Path(os.environ.get("PYENV_ROOT") or home / ".pyenv").glob("versions/*/bin"), reverse=True)
    with contextlib.suppress(OSError):
        yield from (Path(line, "bin") for line in (home / ".conda/environments.txt").read_text("utf-8").splitlines())
    conda = os.environ.get("CONDA_EXE")
    for root in filter(None, [conda and Path(conda).parent.parent, os.environ.get("MAMBA_ROOT_PREFIX")]):
        yield from (Path(root, "bin"), *sorted(Path(root).glob("envs/*/bin")))
    for managed in (
        os.environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python",
        cache_folder() / "pythons",
    ):
        yield from sorted(Path(managed).glob("*/bin"), reverse=True)
