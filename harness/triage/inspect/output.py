"""Small pieces of text for people."""

from __future__ import annotations

from collections.abc import Sequence

_LABELS_SHOWN = 24


def sequence(labels: Sequence[object]) -> str:
    more = f" and {len(labels) - _LABELS_SHOWN:,} more" if len(labels) > _LABELS_SHOWN else ""
    return " ".join(map(str, labels[:_LABELS_SHOWN])) + more


def plain(text: str) -> str:
    """One line, with control characters spelled out: XML has no place for them."""
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)
