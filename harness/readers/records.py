"""Reads text that is one record after another: JSON, the manifests of lhotse and NeMo, and symbol tables."""

from __future__ import annotations

import codecs
import contextlib
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from harness.common.errors import BadInput
from harness.common.formats.document import Document
from harness.common.formats.lattice_text import MAX_BYTES
from harness.common.formats.opening import OpenedFile, refusing_damage
from harness.common.formats.text import as_text
from harness.common.formats.tree import TOO_DEEP

_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.M)
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(["{\[\]]|-?[\d.]+(e[-+]?\d+)?\s*[,\]]))')
_SPACE = re.compile(r"\s*")
_LHOTSE_KEYS = {"duration", "tracks", "supervisions", "sources", "recording_id"}


def read_json(text: str) -> Document | None:
    """Read one JSON value, or one after another as in JSON Lines."""
    if "```" in text:
        text = _FENCE.sub("", text)
    if not _JSON.match(text):
        return None
    values = _json_values(text)
    content = values[0] if len(values) == 1 else values
    entries = content if isinstance(content, list) else values
    if any(map(_is_manifest_entry, entries)):
        return Document("manifest", entries)
    return Document("json", content)


def _json_values(text: str) -> list[Any]:
    decoder, values, at = json.JSONDecoder(), [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except RecursionError:
            raise BadInput(TOO_DEEP) from None
        except ValueError as error:
            raise BadInput(f"JSON that is damaged or cut short ({error})") from None
        values.append(value)
    return values


def _is_manifest_entry(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return "audio_filepath" in entry or ("id" in entry and not _LHOTSE_KEYS.isdisjoint(entry))


def read_as_stream(source: OpenedFile) -> Document | None:
    """Read a manifest in JSON Lines, of any size, whose entries can be gone through once. Give None for any other."""
    first = source.head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not first.startswith(b'{"'):
        return None
    with contextlib.suppress(BadInput):
        if _is_manifest_entry(next(_json_lines(source), None)):
            return Document("manifest", _json_lines(source), source.gzipped)
    return None


def _json_lines(source: OpenedFile) -> Iterator[Any]:
    with refusing_damage():
        for number, line in enumerate(iter(functools.partial(source.from_start().readline, MAX_BYTES), b""), 1):
            if len(line) == MAX_BYTES:
                raise BadInput(f"line {number:,} is longer than the limit of {MAX_BYTES // 2**20} MiB")
            try:
                yield msgspec.json.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):  # Python's own reader also takes NaN, and says more
                yield from _values_of_line(number, line)


def _values_of_line(number: int, line: bytes) -> list[Any]:
    try:
        return _json_values(_FENCE.sub("", as_text(line, strict=True)))
    except BadInput as error:
        raise BadInput(f"line {number:,}: {error}") from None


def lines_of(text: str) -> list[str]:
    return _FENCE.sub("", text).rstrip().lstrip("\n").split("\n")


def read_symbols(text: str) -> Document | None:
    """Read lines of ``symbol id`` as a dict. In icefall's tables, a line with only an id is that of the space."""
    rows = [fields for line in lines_of(text) if (fields := line.split())]
    if not rows or not all(len(row) <= 2 and re.fullmatch("[0-9]{1,9}", row[-1]) for row in rows):
        return None
    symbols = {row[0] if len(row) == 2 else " ": int(row[-1]) for row in rows}
    if len(rows) == len(symbols) == len(set(symbols.values())):
        return Document("symbols", symbols)
    return None
