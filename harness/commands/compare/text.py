"""Pairs the lines and the words of two texts, and measures each number and word that differs by itself."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from harness.common.compare.relative_error import relative_error

DECIMAL = re.compile(r"(?<![\w.])[-+]?(?:\d+\.\d+|\d+(?=e[-+]\d))(?:e[-+]?\d+)?(?!\.?\d)")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf)")
_INTEGER = re.compile(r"[-+]?\d+")
_SEPARATOR = re.compile(r"""((?!(?<=\d:\d\d),\d)[,;=()\[\]{}"'|<>%]|(?<!\d):|:(?!\d))""")
"""It leaves a time such as ``10:42:07,512`` whole."""
_ID = re.compile(r"(?=.*[^\W\d])(?=.*[\d_])(?!\d{4}-\d\d-\d\dT)\w\S*")
Pairs = dict[str, tuple[list[str], list[str]]]
"""The words of each line on both sides, by its id or its place in the first text."""


@dataclass(frozen=True)
class Change:
    """One word or number that differs."""

    line: str
    word: int
    """Its place in the first text's line."""
    piece: int
    """Its place in a word such as ``loss=0.5,``."""
    old: str
    new: str
    error: float = math.inf
    """The relative error of a number. That of a word is infinite."""
    is_whole_line: bool = False
    """Whether one text lacks the line."""

    @property
    def place(self) -> str:
        return f"{self.line} {self.word} {self.piece}"

    @property
    def is_count(self) -> bool:
        return bool(_INTEGER.fullmatch(self.old) and _INTEGER.fullmatch(self.new))

    def exceeds(self, tolerance: float) -> bool:
        return self.is_count or self.error > tolerance


def changes_between(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    return changes_in(paired_lines(old, new))


def changes_in(pairs: Pairs) -> Iterator[Change]:
    for name, (old, new) in pairs.items():
        if old == new:
            continue
        for step in Levenshtein.opcodes(list(map(_form, old)), list(map(_form, new))):
            words = itertools.zip_longest(old[step.src_start : step.src_end], new[step.dest_start : step.dest_end])
            for place, (before, after) in enumerate(words, step.src_start):
                if before is None or after is None:
                    yield Change(name, place, -1, before or "", after or "", is_whole_line=not (old and new))
                elif before != after:
                    yield from _changes_in_word(name, place, before, after)


def _changes_in_word(line: str, word: int, old: str, new: str) -> Iterator[Change]:
    old_pieces, new_pieces = _SEPARATOR.split(old), _SEPARATOR.split(new)
    if len(old_pieces) != len(new_pieces):
        old_pieces, new_pieces = [old], [new]
    for piece, (before, after) in enumerate(zip(old_pieces, new_pieces, strict=True)):
        if before != after:
            yield Change(line, word, piece, before, after, _error(before, after))


def _error(old: str, new: str) -> float:
    if _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new):
        return relative_error(float(old), float(new))
    if _form(old) != _form(new):
        return math.inf
    numbers = zip(DECIMAL.findall(old), DECIMAL.findall(new), strict=True)
    return max(relative_error(float(before), float(after)) for before, after in numbers)


def _form(text: str) -> str:
    return DECIMAL.sub("\0", text)


def skeleton(line: str) -> str:
    """Give a line without its numbers, by which it is found in another run."""
    return re.sub(r"[-+]?\d[\d.]*(?:e[-+]?\d+)?|[-+]?\b(?:nan|inf)\b", "#", " ".join(line.split()))


def paired_lines(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """Pair the lines by their ids, as in Kaldi's ``text``, or else by their places."""
    old_by_id, new_by_id = _by_id(old), _by_id(new)
    if not old_by_id.keys() & new_by_id.keys():
        return _paired_by_place(old, new)
    pairs = {name: (old_by_id.get(name, []), new_by_id.get(name, [])) for name in {**old_by_id, **new_by_id}}
    for name in old_by_id.keys() ^ new_by_id.keys():
        if not any(pairs[name]):  # an empty utterance that one side lacks must still show
            pairs[name] = [name] * (name in old_by_id), [name] * (name in new_by_id)
    return pairs


def _by_id(lines: Sequence[str]) -> dict[str, list[str]]:
    """Map each line's id to its words, if every line begins with one. An id is unique, and no plain word or number."""
    rows = [words for line in lines if (words := line.split())]
    by_id = {words[0]: words[1:] for words in rows}
    if len(by_id) == len(rows) and all(_ID.fullmatch(name) and not DECIMAL.search(name) for name in by_id):
        return by_id
    return {}


def _paired_by_place(old: Sequence[str], new: Sequence[str]) -> Pairs:
    numbered = [(number, line) for number, line in enumerate(old, 1) if line.strip()]
    numbers = [*(number for number, _ in numbered), len(old) + 1]
    old, new = [line for _, line in numbered], [line for line in new if line.strip()]
    pairs: Pairs = {}
    for ours, theirs in _blocks(old, new):
        if len(ours) == len(theirs):
            for place, other in zip(ours, theirs, strict=True):
                pairs[f"line {numbers[place]}"] = old[place].split(), new[other].split()
            continue
        name = f"line {numbers[ours.start]}"
        if not ours:
            name = f"before {name}"
        elif len(ours) > 1:
            name = f"lines {numbers[ours.start]} to {numbers[ours.stop - 1]}"
        pairs[name] = " ".join(old[ours.start : ours.stop]).split(), " ".join(new[theirs.start : theirs.stop]).split()
    return pairs


def _blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Cut two texts into runs of lines that belong together. Lines that differ only in numbers are the anchors."""
    if len(old) == len(new):
        yield range(len(old)), range(len(new))
        return
    ours = theirs = 0
    for block in Levenshtein.opcodes(list(map(skeleton, old)), list(map(skeleton, new))).as_matching_blocks():
        yield range(ours, block.a), range(theirs, block.b)
        ours, theirs = block.a + block.size, block.b + block.size
        yield range(block.a, ours), range(block.b, theirs)
