"""Keeps the cache of stacks, and makes each thing in it exactly once."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import filelock
import platformdirs

_COMPLETE = ".complete"
_KEY = re.compile(r"[0-9a-f]{12,32}")
CONDA_PACKAGES, SEARCH_DOWNLOADS = "conda-packages", "downloads"
"""The folders of unpacked conda packages, and of uv's cache during a search."""
_held: dict[Path, IO[bytes]] = {}


@dataclass
class _Search:
    limit_bytes: float | None = None
    """How much this process may keep in the cache. None unless it is running a search."""
    bytes_before: int | None = None
    """What earlier searches had left there. None if the user has chosen the limit."""


SEARCH = _Search()


def cache_folder() -> Path:
    if chosen := os.environ.get("HARNESS_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    return platformdirs.user_cache_path("speech-stack-harness")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:16]


def is_cached(kind: str, key: str) -> bool:
    return (cache_folder() / kind / key / _COMPLETE).exists()


def cached(kind: str, key: str, make: Callable[[Path], object], needs: str = _COMPLETE) -> Path:
    """Give the folder for ``key``, filled by ``make`` unless it is complete. A half-made one is redone.

    So is a folder without the file that it ``needs``, which a cleaner of scratch disks may have deleted.
    No one can prune it until this process ends or calls :func:`release`.
    """
    folder = cache_folder() / kind / key
    while not ((folder / needs).exists() and hold(folder)):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock"):
            if not (is_cached(kind, key) and (folder / needs).exists()):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    make(folder)
                except BaseException:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                (folder / _COMPLETE).touch()
    return folder


def hold(folder: Path) -> bool:
    """Keep a complete folder from being pruned, and note the time of this use. False if it is not complete."""
    mark = folder / _COMPLETE
    try:
        stream = mark.open("rb")
    except FileNotFoundError:
        return False
    with contextlib.suppress(ImportError, OSError):  # no such locks here, and so no pruning either
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_SH)
    with contextlib.suppress(OSError):  # a read-only cache
        os.utime(mark)
    if not mark.exists():  # pruned while we waited
        stream.close()
        return False
    if _held.setdefault(folder, stream) is not stream:
        stream.close()
    return True


def release(folder: Path) -> None:
    if stream := _held.pop(folder, None):
        with contextlib.suppress(OSError):
            os.utime(folder)  # so that its size is read again, with the bytecode that was written meanwhile
        stream.close()


@contextlib.contextmanager
def downloads_lock(*, exclusive: bool = False) -> Iterator[bool]:
    """Share the downloads while installing from them, or try to have them alone. Yield whether that succeeded."""
    import fcntl

    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / "downloads.lock").open("a+b") as stream:
        try:
            fcntl.flock(stream, (fcntl.LOCK_EX | fcntl.LOCK_NB) if exclusive else fcntl.LOCK_SH)
        except OSError:  # they are in use, or this file system has no such locks
            yield False
        else:
            yield True


def entries(kind: str) -> dict[Path, float]:
    """List the folders of one kind and when each was last used, oldest first. A half-made one has time 0."""
    times = {}
    for folder in filter(Path.is_dir, (cache_folder() / kind).glob("*")):
        if _KEY.fullmatch(folder.name):  # any other is the user's, in a folder that the cache shares
            times[folder] = 0.0
        with contextlib.suppress(FileNotFoundError):
            times[folder] = (folder / _COMPLETE).stat().st_mtime
    return dict(sorted(times.items(), key=lambda entry: entry[1]))


def remove(folder: Path) -> bool:
    """Remove a folder, unless it is in use or being made. Tell whether it was removed."""
    import fcntl

    with contextlib.suppress(filelock.Timeout, BlockingIOError), filelock.FileLock(f"{folder}.lock", timeout=0):
        with contextlib.suppress(FileNotFoundError), (folder / _COMPLETE).open("r+b") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (folder / _COMPLETE).unlink()
        shutil.rmtree(folder, ignore_errors=True)
        return True
    return False
