"""Parses what the text formats share: numbered lines, and the states, labels and scores on them."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from harness.common.errors import BadInput

INTEGER = re.compile(r"[-+]?[0-9]{1,18}\Z")
_LARGEST = 2**31 - 2
_EPSILONS = ("<eps>", "<epsilon>")


@dataclass(frozen=True)
class TextOptions:
    """What a text file does not say about itself. ``None`` leaves it to be told from the content."""

    format: str | None = None
    aux_columns: int | None = None
    acoustic_scale: float = 1.0


class Line(NamedTuple):
    number: int
    fields: list[str]

    def refusal(self, why: str) -> BadInput:
        return BadInput(f"line {self.number} ({' '.join(self.fields)[:60]!r}): {why}")

    def integer(self, text: str, what: str, least: int = -_LARGEST) -> int:
        if not (INTEGER.match(text) and least <= int(text) <= _LARGEST):
            raise self.refusal(f"{text[:20]!r} is not {what}")
        return int(text)

    def state(self, column: int) -> int:
        return self.integer(self.fields[column], "a state number", 0)

    def real(self, text: str) -> float:
        if not is_real(text):
            raise self.refusal(f"{text[:20]!r} is not a number" + (" with a decimal point" if "," in text else ""))
        return float(text)


def lines_of(text: str, first: int = 1) -> Iterator[Line]:
    """Yield the lines, without empty ones, comments, and the fences around a paste."""
    for number, line in enumerate(text.split("\n"), first):
        fields = line.split()
        if fields and not fields[0].startswith(("#", "```")):
            yield Line(number, fields)


def is_real(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text


def labels_in(lines: Sequence[Line], column: int) -> tuple[list[int], dict[int, str]]:
    """Read a column of numbers or of words. For words, return their table too.

    A word's number is its hash, or its value if it is a positive number, so that two files agree on it
    with no table between them.
    """
    texts = [line.fields[column] for line in lines]
    words = sorted(set(texts))
    if 2 * sum(not is_real(text) for text in texts) < len(texts) + 1 and not set(words) & set(_EPSILONS):
        return [line.integer(text, "a label") for line, text in zip(lines, texts)], {}
    table: dict[int, str] = {}
    for word in words:
        number = _number_of(word)
        while number in table:
            number += 1
        table[number] = word
    numbers = {word: number for number, word in table.items()}
    return [numbers[text] for text in texts], table


def _number_of(word: str) -> int:
    if word in _EPSILONS:
        return 0
    if re.fullmatch("[1-9][0-9]{0,8}", word):
        return int(word)
    return 1 + zlib.crc32(word.encode("utf-8", "replace")) % 2**30


def spelled(labels: Any, table: Mapping[int, str] | None) -> list[str]:
    """Write labels as the words that the file had, if any. An epsilon that it lacked is spelled too."""
    words = {0: _EPSILONS[0], **table} if table else {}
    return [words.get(label, str(label)) for label in labels.tolist()]


def written(values: Any) -> list[str]:
    """Write each number as the shortest text that reads back the same, with a point so that it is no label."""
    texts = np.asarray(values + values.dtype.type(0)).astype(str).tolist()  # adding 0 turns -0 into 0
    return [text.replace("inf", "Infinity") for text in texts]
