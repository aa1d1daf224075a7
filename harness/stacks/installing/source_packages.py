"""Installs the packages that have no wheel, building each against the NumPy that it will run with."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.common.errors import NotRun
from harness.common.packages import IMPORTED_PACKAGES
from harness.stacks.cache import cached, digest
from harness.stacks.resolving.lock import Lock, Pin
from harness.stacks.uv.command import BuildFailed, Unreachable, requirements_file, uv

TOO_SLOW_TO_BUILD = (*IMPORTED_PACKAGES, "scipy", "llvmlite", "scikit-learn", "pandas", "grpcio")
"""These are installed only from wheels, since a build takes up to an hour and often fails."""
NO_SLOW_BUILDS = tuple(f"--only-binary={name}" for name in TOO_SLOW_TO_BUILD)
"""uv's options for that."""


def wheels_only(but: Iterable[str] = ()) -> tuple[str, ...]:
    """Give uv's options for building nothing but these, since even resolving a source package runs its code."""
    return "--only-binary=:all:", *(f"--no-binary={name}" for name in sorted(but))


def install_from_source(pin: Pin, lock: Lock, options: Sequence[object]) -> None:
    """Build and install one package of a lock. The ``options`` tell uv where to.

    Left alone, a build takes the newest NumPy, and what it makes may not load beside an older one. uv would
    also reuse one build beside every NumPy, so each version has a cache of its own.
    """
    numpy = next((locked.version for locked in lock.pins if locked.name == "numpy"), None)
    cache = cached("wheels", digest("built beside NumPy", numpy), lambda _: None)
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        wanted = requirements_file(Path(folder), [pin.requirement])
        install = ["pip", "install", "--no-deps", "-r", wanted, f"--cache-dir={cache / 'uv'}", *options]
        if not numpy or pin.name == "numpy":
            uv(*install)
            return
        limit = requirements_file(Path(folder), [f"numpy<={numpy}"], "constraints")
        try:
            uv(*install, f"--build-constraints={limit}", "--only-binary=numpy")
        except (BuildFailed, Unreachable):
            raise
        except NotRun:  # it needs a newer NumPy to build with, and such builds also run on older ones
            uv(*install)
