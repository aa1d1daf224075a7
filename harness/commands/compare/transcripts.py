"""Aligns two transcripts word by word, and gives their word error rate."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness.commands.compare.alignment import align
from harness.commands.compare.text import DECIMAL, Pairs
from harness.readers.transcripts import UNSPACED

SAME, REMOVED, ADDED = "same", "removed", "added"
_STRUCTURE = re.compile(r"[={}|]|\w: ")


@dataclass(frozen=True)
class LineDiff:
    """One utterance whose words differ."""

    name: str
    """Its id, or its place in the file."""
    pieces: list[tuple[str, str]]
    """Runs of words, each ``same``, ``removed`` or ``added``."""
    errors: int

    def __str__(self) -> str:
        """Mark the words as ``git diff --word-diff`` does."""
        forms = {SAME: "{}", REMOVED: "[-{}-]", ADDED: "{{+{}+}}"}
        return f"{self.name}: {' '.join(forms[kind].format(words) for kind, words in self.pieces)}"


@dataclass(frozen=True)
class WordDiff:
    lines: list[LineDiff]
    words: int
    """In the reference. A Chinese character counts as one."""

    @functools.cached_property
    def errors(self) -> int:
        return sum(line.errors for line in self.lines)

    @property
    def error_rate(self) -> float:
        return self.errors / max(1, self.words)

    def __str__(self) -> str:
        sample = [word for line in self.lines[:100] for _, piece in line.pieces for word in piece.split()]
        if 2 * sum(bool(re.match(f"[{UNSPACED}]", word)) for word in sample) > len(sample):
            return f"CER {self.error_rate:.2%}, {self.errors:,} of {self.words:,} characters"
        return f"WER {self.error_rate:.2%}, {self.errors:,} of {self.words:,} words"


def is_transcript(lines: Sequence[str]) -> bool:
    """Say whether a text has only words, and none of the numbers and fields of a log, a table or a setting."""
    structured = sum(bool(_STRUCTURE.search(line) or DECIMAL.search(line)) for line in lines)
    return 10 * structured <= len(lines)  # now and then, someone says "3.5"


def word_diff(pairs: Pairs) -> WordDiff:
    """Compare the lines of a reference with their partners. Case and punctuation count."""
    lines = [line_diff(name, old, new) for name, (old, new) in pairs.items() if old != new]
    return WordDiff(lines, sum(len(old) for old, _ in pairs.values()))


def line_diff(name: str, old: list[str], new: list[str]) -> LineDiff:
    pieces, errors = [], 0
    for step in align(old, new):
        before, after = old[step.old.start : step.old.stop], new[step.new.start : step.new.stop]
        if step.is_equal:
            pieces.append((SAME, " ".join(before)))
        else:
            pieces += [(REMOVED, " ".join(before)), (ADDED, " ".join(after))]
            errors += max(len(before), len(after))
    return LineDiff(name, [piece for piece in pieces if piece[1]], errors)
