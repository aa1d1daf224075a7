"""Holds all that one run of a script computed, printed and wrote, and what of that could not be read."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.common.records.activity import LayerUsage
from harness.common.records.recording import Value
from harness.common.records.result import Result
from harness.common.records.target import Target

Key = tuple[str, str, str, str, str, int]
"""A value's name, and how many of that name came before it."""
_Line = TypeVar("_Line")


@dataclass(frozen=True)
class Origin:
    """Says where a recording was made."""

    stack: str
    target: str
    versions: dict[str, str] = field(default_factory=dict)
    """The versions of Python and of every installed package."""
    machine: dict[str, Any] = field(default_factory=dict)
    injected: str | None = None
    differences: tuple[str, ...] = ()
    """How a stack that was rebuilt from a file differs from the original."""

    @property
    def is_stand_in(self) -> bool:
        return Target.named(self.target).is_stand_in_on(self.machine)

    def __str__(self) -> str:
        place = f"{self.stack} on {Target.named(self.target).label_on(self.machine)}"
        if self.injected:
            return f"{place} with an injected fault"
        return place


@dataclass(frozen=True)
class Gap:
    """Something that was not compared."""

    name: str
    reason: str
    prevents_verdict: bool = False
    """Whether it could hide a changed result, so that the sides cannot be called equal."""


@dataclass(frozen=True)
class Recording:
    origin: Origin
    values: list[Value]
    """In the order in which they were computed."""
    facts: frozenset[str] = frozenset()
    failure: Result | None = None
    command: tuple[str, ...] = ()
    gaps: Sequence[Gap] = ()
    draws: Sequence[Value] = ()
    """Samples of the random numbers that torch itself would have given."""
    replaced: Sequence[str] = ()
    """What we changed in order to compare, of what the script used."""
    usage: Sequence[LayerUsage] = ()
    moved_to: Path | None = None
    """Where the new files of the working folder have been put."""
    renamed: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)
    """The first side's name for each module that was paired with it by structure."""

    @cached_property
    def by_key(self) -> dict[Key, Value]:
        return keyed(self.values)

    @cached_property
    def counts(self) -> collections.Counter[tuple[str, ...]]:
        return collections.Counter(key[:-1] for key in self.by_key)


def keyed(values: Sequence[Value]) -> dict[Key, Value]:
    counts: collections.Counter[tuple[str, ...]] = collections.Counter()
    found = {}
    for value in values:
        name = value.name
        found[(*name, counts[name])] = value
        counts[name] += 1
    return found


def read_lines(folder: Path, suffix: str, kind: type[_Line]) -> Iterator[_Line]:
    """Read what the processes of a run have appended to their files, in the order in which they began."""
    decoder = msgspec.json.Decoder(kind)
    for file in sorted(folder.glob(f"*{suffix}"), key=lambda path: int(path.stem)):
        with file.open("rb") as stream:
            yield from (decoder.decode(line) for line in stream if line.endswith(b"\n"))  # a crash may tear the last
