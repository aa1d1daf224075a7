"""Small pieces of text for people: counts, lists, and users' text made safe to show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.common.records.result import Result
from harness.common.records.target import Target
from harness.common.redaction import redact

_ITEMS_SHOWN = 24
_COLOUR = re.compile(r"\x1b\[[0-9;N]*m")  # a signature has N for each number
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: object) -> str:
    """Hide secrets, drop colours, and spell out other controls, so that they act in no terminal and break no XML."""
    text = _COLOUR.sub("", str(text))
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), redact(text))


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = 3) -> str:
    """Join the first few distinct names, and count the rest."""
    names = list(dict.fromkeys(names))
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown


class Abridged(str):
    """Text whose lists are cut short, as by :func:`listed`. It keeps them whole in ``parts``, for a page to open."""

    parts: list[str | list[str]]
    most: int


def abridged(*parts: str | Iterable[str], most: int = 3) -> Abridged:
    """Join pieces of text and lists of names."""
    whole: list[str | list[str]] = []
    shown = ""
    for part in parts:
        if isinstance(part, str):
            whole.append(part)
            shown += part
        else:
            names = list(dict.fromkeys(part))
            whole.append(names)
            shown += listed(names, most)
    text = Abridged(shown)
    text.parts, text.most = whole, most
    return text


def place_of(result: Result, machine: Mapping[str, Any] | None = None) -> str:
    """Name a case and its target. The machine that it ran on tells whether its GPU is a stand-in."""
    if not result.target:
        return result.case
    return f"{result.case} on {Target.named(result.target).label_on(machine or {})}"


def first_items(items: Sequence[object]) -> str:
    """Show the start of a sequence, such as a path's labels, and count the rest."""
    shown = " ".join(map(str, items[:_ITEMS_SHOWN]))
    if len(items) > _ITEMS_SHOWN:
        return f"{shown} and {len(items) - _ITEMS_SHOWN:,} more"
    return shown
