"""One step of a search: a Python and a lock, and the changes that lead from one such to another."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass

from harness.stacks.lock import Lock, Pin
from harness.stacks.pythons import Python

PYTHON = "python"


@dataclass(frozen=True)
class LockedEnv:
    python: Python
    lock: Lock

    @property
    def pins(self) -> dict[str, Pin]:
        return {pin.name: pin for pin in self.lock.pins}

    @property
    def versions(self) -> dict[str, str]:
        return {PYTHON: self.python.series, **{pin.name: pin.version or str(pin) for pin in self.lock.pins}}


@dataclass(frozen=True)
class PackageChange:
    package: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.package} {self.before or 'absent'} -> {self.after or 'absent'}"


def changes_between(before: LockedEnv, after: LockedEnv) -> list[PackageChange]:
    old, new = before.versions, after.versions
    return [
        PackageChange(name, old.get(name), new.get(name))
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]


def mixed(before: LockedEnv, after: LockedEnv, taken: Collection[str]) -> LockedEnv:
    """``before``, with these packages as ``after`` has them, whatever their metadata says."""
    python, base = (after.python, after) if PYTHON in taken else (before.python, before)
    old, new = before.pins, after.pins
    # A pin may name the file for one Python, so an unchanged package follows the Python.
    unchanged = {name: pin for name, pin in base.pins.items() if before.versions.get(name) == after.versions.get(name)}
    pins = {name: (new if name in taken else old).get(name) for name in sorted({*old, *new})} | unchanged
    lock = (after if "torch" in taken else before).lock
    return LockedEnv(python, dataclasses.replace(lock, pins=tuple(filter(None, pins.values()))))
