"""Counts and lists in sentences."""

from __future__ import annotations

from collections.abc import Iterable

from harness.records.result import Result
from harness.records.target import Target


def listed(names: Iterable[str], most: int = 3) -> str:
    """Each once."""
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def place_of(result: Result) -> str:
    return f"{result.case} on {Target.named(result.target).label}" if result.target else result.case
