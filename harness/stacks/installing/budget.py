"""Estimates what stacks cost to download and to keep, and holds all that a search writes under its limit."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import filelock

from harness.common.errors import NotRun
from harness.stacks.cache import CONDA_PACKAGES, SEARCH, cache_folder
from harness.stacks.pruning import SEARCH_KINDS, prune, remove_leftovers
from harness.stacks.resolving.lock import CondaPin, Lock, Pin

# How many times larger a package is once it is unpacked, as measured on torch and what it needs.
_CONDA_GROWTH, _WHEEL_GROWTH = 5.0, 2.0
_LEAST_ROOM, _MOST_BYTES, _STACKS_KEPT = 3.5e9, 20e9, 2.1
"""By default a search has room for the two sides of a boundary, and for a mixture of them."""
_SCRATCH_PREFIX = "harness-search-"


def download_bytes(pins: Iterable[Pin]) -> int:
    return sum(pin.size or 0 for pin in pins)


def disk_bytes(pins: Iterable[Pin]) -> float:
    return sum((pin.size or 0) * (_CONDA_GROWTH if isinstance(pin, CondaPin) else _WHEEL_GROWTH) for pin in pins)


def begin_search(limit_bytes: float | None) -> None:
    """From now on, download into our own cache and keep it under the limit. Clean up after any killed search.

    With None the limit follows the size of the search's stacks. An infinite one leaves the user's cache of uv in use.
    """
    remove_leftovers()
    _use_own_scratch()
    SEARCH.limit_bytes, SEARCH.bytes_before = limit_bytes, None
    if limit_bytes is None:
        SEARCH.limit_bytes, SEARCH.bytes_before = _MOST_BYTES, prune(SEARCH_KINDS).bytes_before
    elif math.isinf(limit_bytes):
        SEARCH.limit_bytes = None


def expect(locks: Sequence[Lock]) -> None:
    """Fit the default limit to a search among stacks like these. Refuse the search if one is past the user's limit."""
    if SEARCH.bytes_before is not None and all(map(has_sizes, locks)):
        room = max(_LEAST_ROOM, _STACKS_KEPT * max(disk_bytes(lock.pins) for lock in locks))
        SEARCH.limit_bytes = min(_MOST_BYTES, SEARCH.bytes_before + room)
    for lock in locks:
        _check_fits(lock)


def has_sizes(lock: Lock) -> bool:
    """Tell whether the index gives the sizes that matter. One that lacks torch's gives no estimate."""
    sized = {pin.name: bool(pin.size) for pin in lock.pins}
    return sized.get("torch", any(sized.values()))


@functools.cache
def _use_own_scratch() -> filelock.BaseFileLock:
    """Keep our temporary files in one locked folder, so that the next search can tell that they were abandoned."""
    for lock_file in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*/in-use"):
        with contextlib.suppress(filelock.Timeout, OSError), filelock.FileLock(lock_file, timeout=0):
            shutil.rmtree(lock_file.parent, ignore_errors=True)
    folder = tempfile.tempdir = tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    lock = filelock.FileLock(Path(folder, "in-use"), thread_local=False)
    lock.acquire()
    return lock  # the cache keeps it, and so keeps it locked


def _check_fits(lock: Lock) -> None:
    """Refuse a stack that alone is larger than the user's limit. A limit of 0 only means that none is kept."""
    if SEARCH.limit_bytes and SEARCH.bytes_before is None and disk_bytes(lock.pins) > SEARCH.limit_bytes:
        sizes = f"about {disk_bytes(lock.pins) / 1e9:.2g} GB, and --cache-limit is {SEARCH.limit_bytes / 1e9:g}"
        raise NotRun(f"one stack of this search takes {sizes}")


def make_room(lock: Lock) -> None:
    """During a search, remove the least recently used of what it has written until this stack fits beside it."""
    if SEARCH.limit_bytes is None:
        return
    _check_fits(lock)
    folders = {pin: f"{pin.package}-{pin.version}-{pin.build}" for pin in lock.conda_pins}
    at_hand = {pin for pin, name in folders.items() if (cache_folder() / CONDA_PACKAGES / name).exists()}
    room = disk_bytes(pin for pin in lock.pins if pin not in at_hand)
    prune(SEARCH_KINDS, max_bytes=SEARCH.limit_bytes - room, needed=folders.values())


def keep_to_limit() -> None:
    if SEARCH.limit_bytes is not None:
        prune(SEARCH_KINDS, max_bytes=SEARCH.limit_bytes)
