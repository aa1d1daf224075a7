"""Makes room in the cache, without touching what is in use."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import shutil
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.stacks.cache import CONDA_PACKAGES, SEARCH_DOWNLOADS, cache_folder, downloads_lock, entries, remove
from harness.stacks.uv.command import uv

SEARCH_KINDS = ("bisect", "solve", "bases", "wheels", "compilers")
"""The folders of the cache that a search writes to."""
KINDS = ("stacks", *SEARCH_KINDS, "beside", "suites", "commands")
_DAY = 86400


@dataclass(frozen=True)
class Pruned:
    removed: list[Path]
    in_use: list[Path]
    bytes_before: int
    bytes_after: int


def prune(
    kinds: Sequence[str] = KINDS,
    *,
    unused_days: float | None = None,
    max_bytes: float | None = None,
    needed: Collection[str] = (),
) -> Pruned:
    """Remove what is older than ``unused_days``, and then the least recently used until the rest fits.

    Build logs and downloads count too. A download goes with the last stack that has it, unless it is one of the
    ``needed`` conda packages.
    """
    times = {folder: used for kind in kinds for folder, used in entries(kind).items()}
    times |= {log: log.stat().st_mtime for log in (cache_folder() / "build-logs").glob("*.log")}
    kept = sorted(times, key=lambda path: times[path])
    of_others = _conda_packages_of(kind for kind in KINDS if kind not in kinds)

    def size() -> int:
        packages = [path for path in _conda_packages() if path.name not in of_others]
        return size_of([*kept, *packages], changing=_other_downloads())

    before = now = size()
    limit = math.inf if max_bytes is None else max_bytes
    if now > limit:
        _remove_loose_downloads(needed)
        now = size()
    removed, in_use = [], []
    for path in list(kept):
        is_old = unused_days is not None and times[path] <= time.time() - unused_days * _DAY
        if is_old or now > limit:
            if _remove_entry(path):
                kept.remove(path)
                removed.append(path)
                _remove_loose_downloads(needed)
                now = size()
            else:
                in_use.append(path)
    return Pruned(removed, in_use, before, now)


def remove_leftovers() -> None:
    """Remove what a killed run has left: half-made folders, half-unpacked downloads and its working environment."""
    for kind in KINDS:
        for folder, used in entries(kind).items():
            if not used or kind == "solve":
                remove(folder)
    with downloads_lock(exclusive=True) as is_idle:
        if is_idle:
            partial = [*_conda_packages(".*"), *(cache_folder() / SEARCH_DOWNLOADS).glob(".tmp*")]
            for folder in partial:
                shutil.rmtree(folder, ignore_errors=True)


def _remove_entry(path: Path) -> bool:
    if path.is_dir():
        return remove(path)
    path.unlink(missing_ok=True)
    return True


def _conda_packages(pattern: str = "*") -> list[Path]:
    return list(filter(Path.is_dir, (cache_folder() / CONDA_PACKAGES).glob(pattern)))


def _conda_packages_of(kinds: Iterable[str]) -> set[str]:
    """Name the conda packages that the stacks of these kinds have installed."""
    patterns = ("*/conda-meta/*.json", "*/env/conda-meta/*.json")
    return {record.stem for kind in kinds for glob in patterns for record in (cache_folder() / kind).glob(glob)}


def _other_downloads() -> list[Path]:
    return [cache_folder() / SEARCH_DOWNLOADS, cache_folder() / "conda-indexes"]


def _remove_loose_downloads(needed: Collection[str]) -> None:
    """Remove the downloads that no stack needs. A stack keeps its own links to the wheels that it has."""
    with downloads_lock(exclusive=True) as is_idle:
        if not is_idle:
            return
        linked = {*needed, *_conda_packages_of(KINDS)}
        for folder in _conda_packages():
            if folder.name not in linked:
                shutil.rmtree(folder, ignore_errors=True)
                Path(f"{folder}.lock").unlink(missing_ok=True)
        if not linked:
            shutil.rmtree(cache_folder() / "conda-indexes", ignore_errors=True)
        if (wheels := cache_folder() / SEARCH_DOWNLOADS).exists():
            uv("cache", "clean", f"--cache-dir={wheels}")


def size_of(paths: Iterable[Path], changing: Iterable[Path] = ()) -> int:
    """Add up the disk space of files and folders. A file that several link to counts once.

    A folder is read once while its time is unchanged, since a search asks at every step. The ``changing`` are not.
    """
    sizes: dict[int, int] = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            sizes |= _remembered_sizes(path, path.stat().st_mtime_ns)
    for path in changing:
        sizes |= _sizes(path)
    return sum(sizes.values())


@functools.cache
def _remembered_sizes(path: Path, _changed: int) -> dict[int, int]:
    return _sizes(path)


def _sizes(path: Path) -> dict[int, int]:
    """Give the size of each inode in a folder, or of a file."""
    paths = [str(path)]
    for parent, folders, files in os.walk(path):
        paths += [f"{parent}/{name}" for name in (*folders, *files)]
    sizes = {}
    for name in paths:
        with contextlib.suppress(OSError):
            status = os.lstat(name)
            sizes[status.st_ino] = status.st_blocks * 512
    return sizes
