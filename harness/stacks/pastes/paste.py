"""Turns a paste into plain text without quoting or markup. Of a long log it keeps only what may matter."""

from __future__ import annotations

import bisect
import html
import itertools
import re
from dataclasses import dataclass
from functools import cached_property

from harness.stacks.pastes.log_keywords import log_keywords

MAX_BYTES = 512 * 2**20
_WHOLE, _WINDOW, _HITS = 2**20, 12_000, 4
_PLAIN = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2011\u2013\uff1a`\t\u2502\u2003\u202f", "''\"\"--:  |  ", "\0\u200b\ufeff"
)
CHINESE = "[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]"
"""Japanese and Korean too. No space parts their words from a name or a version."""
_SCRIPT_CHANGE = re.compile(rf"(?<={CHINESE})(?=[A-Za-z0-9])|(?<=[A-Za-z0-9])(?={CHINESE})")
_WIDE_STOPS = {0xFF0C: ", ", 0x3001: ", ", 0x3002: ". ", 0xFF1B: "; ", 0xFF08: " (", 0xFF09: ") ", 0xFF01: "! "}
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\*\*|\\(?=[_*\[\]+#.=-])|</?(?:pre|code|details|summary|br|p|b) ?/?>")
# Quotes, a CI log's time, and the ranks of a distributed run.
_PREFIXES = re.compile(r"^(?: *>)+ ?|^\d{4}-\d\d-\d\dT[\d:.]+Z |^\[(?:rank|default)\d+\]: ?", re.M)
_WINDOWS_PATH = re.compile(r"""(?:(?<!\w)[A-Za-z]:|site-packages)\\[^\n"'<>|:]{0,300}?\.(?:pyd?|dll)\b""")
# An issue template's examples, which people leave in.
_EXAMPLES = re.compile(r"\[e\.g\.,? [^\n\]]{0,120}\]|<!--.{0,2000}?-->", re.S)


@dataclass(frozen=True)
class Paste:
    pieces: tuple[tuple[int, str], ...]
    """Stretches of the text, each with the number of its first line."""

    @classmethod
    def of(cls, text: str) -> Paste:
        pieces, line, position = [], 1, 0
        for start, end in _stretches(text):
            line, position = line + text.count("\n", position, start), start
            pieces.append((line, _cleaned(text[start:end])))
        return cls(tuple(pieces))

    @cached_property
    def text(self) -> str:
        return "\n".join(piece for _, piece in self.pieces)

    @property
    def is_whole(self) -> bool:
        return len(self.pieces) == 1

    @cached_property
    def _lines(self) -> tuple[list[int], list[int]]:
        """Return where each line of ``text`` ends, and its number in the original."""
        ends = list(itertools.accumulate(len(line) + 1 for line in self.text.split("\n")))
        return ends, [first + offset for first, piece in self.pieces for offset in range(piece.count("\n") + 1)]

    def line_at(self, position: int) -> int:
        ends, numbers = self._lines
        return numbers[bisect.bisect_right(ends, position)]


def _cleaned(text: str) -> str:
    text = _WINDOWS_PATH.sub(lambda found: re.sub(r"\\+", "/", found[0]), text)  # its backslashes escape nothing
    if text.count("\\n") > 2 * text.count("\n") + 2:  # copied out of a JSON string
        text = text.replace("\\r", "").replace("\\n", "\n").replace('\\"', '"')
    text = re.sub(r"&(?:gt|lt|amp|quot|nbsp|#39|#x27);", lambda found: html.unescape(found[0]), text)
    if not text.isascii():
        text = _SCRIPT_CHANGE.sub(" ", text.translate(_WIDE_STOPS))
    text = _EXAMPLES.sub(lambda found: "\n" * found[0].count("\n"), text)
    return _PREFIXES.sub("", _ESCAPES.sub("", text.replace("\u00a0", " ").translate(_PLAIN)))


def _stretches(text: str) -> list[tuple[int, int]]:
    """Choose both ends of a long text, and what is near the first and last few mentions of each keyword."""
    if len(text) <= _WHOLE:
        return [(0, len(text))]
    centres = [0, len(text)]
    for keyword in log_keywords():
        low, high = 0, len(text)
        for _ in range(_HITS):
            first = text.find(keyword, low, high)
            if first < 0:
                break
            low, high = first + _WINDOW, text.rfind(keyword, first, high)
            centres += [first, high]
            high = max(high - _WINDOW, 0)
    stretches: list[tuple[int, int]] = []
    for centre in sorted(centres):
        start, end = _at_a_break(text, centre - _WINDOW), _at_a_break(text, centre + _WINDOW)
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _at_a_break(text: str, position: int) -> int:
    """Move back to a space, since a cut through a version would make another version of it."""
    if not 0 < position < len(text):
        return max(0, min(position, len(text)))
    breaks = (text.rfind(space, max(0, position - 2000), position) for space in "\n ")
    return next((found + 1 for found in breaks if found >= 0), position)
