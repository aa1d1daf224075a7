"""Reads transcripts, finds their utterance ids, and splits them into words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from harness.common.formats.document import Document
from harness.readers.records import lines_of

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Kana and Chinese characters, each of which counts as a word."""
_WORD = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")
_ID = re.compile(r"(?=.*[\d_-])(?!.*\d\d:\d\d)(?![\d.]+(e[-+]?\d+)?$)\w[\w.:/#+@-]*")
"""It is no plain word, no time and no number."""
_BRACKETED_ID = re.compile(r"(.*)\((\S+)\)")
_ID_KEYS = ("id", "utt_id", "utt", "key", "audio_filepath")


def read_transcripts(text: str) -> Document:
    """Read lines of words. An id begins a line, as in Kaldi's and icefall's, or ends it in brackets, as in NIST's."""
    return Document("transcripts", list(map(_with_id_first, lines_of(text))))


def _with_id_first(line: str) -> str:
    line = line.strip()
    if line.endswith(")") and (found := _BRACKETED_ID.fullmatch(line)) and re.search(r"\d", found[2]):
        return f"{found[2]} {found[1]}".strip()
    if found := re.fullmatch(r"(\S+):\s+(ref|hyp)=\[(.*)\]", line):  # icefall's
        return " ".join([f"{found[1]}/{found[2]}", *(word[1:-1] for word in found[3].split(", ") if word)])
    return line


def words_of(line: str) -> list[str]:
    """Split a line into words, with each accent composed."""
    if line.isascii():
        return line.split()
    return _WORD.findall(unicodedata.normalize("NFC", line))


def lines_by_id(lines: Sequence[str]) -> dict[str, str]:
    """Map each utterance's id to its text. Give nothing unless every line has an id of its own."""
    by_id, numbers, spoken = {}, 0, 0
    for line in filter(None, map(str.strip, lines)):
        name, *rest = line.split(None, 1)
        text = "".join(rest)
        if name.isdecimal():
            numbers += 1
            spoken += bool(re.search(r"(?<![\w.])(?!nan|inf)[^\W\d]", text))
        elif not _ID.fullmatch(name):
            if not (found := _BRACKETED_ID.fullmatch(line)):
                return {}
            text, name = found.groups()
        if name in by_id:
            return {}
        by_id[name] = text
    if 2 * spoken < numbers:  # a table of numbers, whose order matters
        return {}
    return by_id


def records_by_id(content: Any) -> Any:
    """Turn a list of records, as JSON Lines are, into a dict by their ids. All else stays as it is."""
    if not (isinstance(content, list) and content and all(isinstance(record, dict) for record in content)):
        return content
    for key in _ID_KEYS:
        by_id = {str(record[key]): record for record in content if isinstance(record.get(key), (str, int))}
        if len(by_id) == len(content):
            return by_id
    return content
