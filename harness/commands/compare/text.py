"""Pairs the lines and the words of two texts, and measures each number and word that differs by itself."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.commands.compare.alignment import align
from harness.common.compare.relative_error import relative_error
from harness.readers.transcripts import lines_by_id, words_of

DECIMAL = re.compile(r"(?<![\w.])[-+]?(?:\d+\.\d+|\d+(?=e[-+]\d))(?:e[-+]?\d+)?(?!\.?\d)")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf)")
_INTEGER = re.compile(r"[-+]?\d+")
_SEPARATOR = re.compile(r"""((?!(?<=\d:\d\d),\d)[,;=()\[\]{}"'|<>%]|(?<!\d):|:(?!\d))""")
"""It leaves a time such as ``10:42:07,512`` whole."""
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


def changes_in(pairs: Pairs) -> Iterator[Change]:
    for name, (old, new) in pairs.items():
        if old == new:
            continue
        for step in align(list(map(_form, old)), list(map(_form, new))):
            words = itertools.zip_longest(old[step.old.start : step.old.stop], new[step.new.start : step.new.stop])
            for place, (before, after) in enumerate(words, step.old.start):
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


@functools.lru_cache(2**16)
def _form(text: str) -> str:
    return DECIMAL.sub("\0", text)


def skeleton(line: str) -> str:
    """Give a line without its numbers, by which it is found in another run."""
    return re.sub(r"[-+]?\d[\d.]*(?:e[-+]?\d+)?|[-+]?\b(?:nan|inf)\b", "#", " ".join(line.split()))


def paired_lines(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """Pair the lines by their ids, as in Kaldi's ``text``, or else by their places."""
    old_by_id, new_by_id = lines_by_id(old), lines_by_id(new)
    if not old_by_id.keys() & new_by_id.keys():
        return _paired_by_place(old, new)
    pairs = {}
    for name in {**old_by_id, **new_by_id}:
        pairs[name] = words_of(old_by_id.get(name, "")), words_of(new_by_id.get(name, ""))
        if not any(pairs[name]) and (name in old_by_id) != (name in new_by_id):  # an empty utterance must still show
            pairs[name] = [name] * (name in old_by_id), [name] * (name in new_by_id)
    return pairs


def _paired_by_place(old: Sequence[str], new: Sequence[str]) -> Pairs:
    numbered = [(number, line) for number, line in enumerate(old, 1) if line.strip()]
    numbers = [*(number for number, _ in numbered), len(old) + 1]
    old, new = [line for _, line in numbered], [line for line in new if line.strip()]
    pairs: Pairs = {}
    for ours, theirs in _blocks(old, new):
        if len(ours) == len(theirs):
            for place, other in zip(ours, theirs, strict=True):
                pairs[f"line {numbers[place]}"] = words_of(old[place]), words_of(new[other])
            continue
        name = f"line {numbers[ours.start]}"
        if not ours:
            name = f"before {name}"
        elif len(ours) > 1:
            name = f"lines {numbers[ours.start]} to {numbers[ours.stop - 1]}"
        pairs[name] = (
            words_of(" ".join(old[ours.start : ours.stop])),
            words_of(" ".join(new[theirs.start : theirs.stop])),
        )
    return pairs


def _blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Cut two texts into runs of lines that belong together. Lines that differ only in numbers are the anchors."""
    if len(old) == len(new):
        yield range(len(old)), range(len(new))
        return
    steps = align(list(map(skeleton, old)), list(map(skeleton, new)))
    for _, group in itertools.groupby(steps, key=lambda step: step.is_equal):
        run = list(group)
        ours, theirs = range(run[0].old.start, run[-1].old.stop), range(run[0].new.start, run[-1].new.stop)
        if len(ours) == len(theirs):
            yield ours, theirs
        else:
            yield from _blocks_by_words(old, new, ours, theirs)


def _blocks_by_words(
    old: Sequence[str], new: Sequence[str], ours: range, theirs: range
) -> Iterator[tuple[range, range]]:
    """Align the words of these lines, and cut wherever the ends of two lines meet."""
    old_words, old_ends = _with_line_ends(old, ours)
    new_words, new_ends = _with_line_ends(new, theirs)
    start, new_start = ours.start, theirs.start
    for step in align(old_words, new_words):
        if not step.is_equal:
            continue
        for place in filter(old_ends.__contains__, step.old):
            stop, new_stop = old_ends[place], new_ends[place - step.old.start + step.new.start]
            yield range(start, stop), range(new_start, new_stop)
            start, new_start = stop, new_stop
    yield range(start, ours.stop), range(new_start, theirs.stop)


def _with_line_ends(lines: Sequence[str], numbers: range) -> tuple[list[str], dict[int, int]]:
    """Give the words with a mark after each line, and for the place of each mark the number of the next line."""
    words, ends = [], {}
    for number in numbers:
        words += words_of(lines[number])
        ends[len(words)] = number + 1
        words.append("\n")
    return words, ends
