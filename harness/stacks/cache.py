"""The cache of stacks, and making something in it exactly once."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

_COMPLETE = ".complete"


def cache_folder() -> Path:
    chosen = os.environ.get("HARNESS_CACHE_DIR")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("speech-stack-harness")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:16]


def is_cached(kind: str, key: str) -> bool:
    return (cache_folder() / kind / key / _COMPLETE).exists()


def cached(kind: str, key: str, make: Callable[[Path], object]) -> Path:
    """The folder for ``key``, filled by ``make`` unless it is complete. A half-made one is redone."""
    folder = cache_folder() / kind / key
    if is_cached(kind, key):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not (folder / _COMPLETE).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                make(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            (folder / _COMPLETE).touch()
    return folder
