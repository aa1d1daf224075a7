"""Small pieces of text for people: counts, lists, and users' text made safe to show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.common.records.result import Result
from harness.common.records.target import Target
from harness.common.redaction import redact

_ITEMS_SHOWN = 24
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: object) -> str:
    """Hide secrets, and spell out control characters, so that they act in no terminal and break no XML."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), redact(str(text)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """Join the first few distinct names, and count the rest."""
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


class Abridged(str):
    """Text whose lists are cut short, as by :func:`listed`. It keeps them whole in ``parts``, for a page to open."""

    parts: list[str | list[str]]
    most: int


def abridged(*parts: str | Iterable[str], most: int = 3) -> Abridged:
    """Join pieces of text and lists of names."""
    whole = [part if isinstance(part, str) else list(dict.fromkeys(part)) for part in parts]
    text = Abridged("".join(part if isinstance(part, str) else listed(part, most) for part in whole))
    text.parts, text.most = whole, most
    return text


def place_of(result: Result, machine: Mapping[str, Any] | None = None) -> str:
    """Name a case and its target. The machine that it ran on tells whether its GPU is a stand-in."""
    return f"{result.case} on {Target.named(result.target).label_on(machine or {})}" if result.target else result.case


def first_items(items: Sequence[object]) -> str:
    """Show the start of a sequence, such as a path's labels, and count the rest."""
    more = f" and {len(items) - _ITEMS_SHOWN:,} more" if len(items) > _ITEMS_SHOWN else ""
    return " ".join(map(str, items[:_ITEMS_SHOWN])) + more
