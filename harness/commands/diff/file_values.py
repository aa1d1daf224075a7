"""Reads a file that a script wrote as values to compare: its tensors, its numbers and its text."""

from __future__ import annotations

import contextlib
import csv
import dataclasses
import pickletools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.commands.compare.text import DECIMAL
from harness.commands.compare.transcripts import is_transcript
from harness.commands.diff.printed import LIBRARIES, RunText
from harness.commands.diff.tree_values import TreeReader, shrunk
from harness.commands.diff.written import WrittenFile
from harness.common.compare.sketch import BLOCK, Sketch, lattice_totals, sketch_blocks
from harness.common.errors import BadInput
from harness.common.formats import lattice_text
from harness.common.formats.document import Document, decoded
from harness.common.formats.opening import opened, refusing_damage
from harness.common.formats.torch_file import MAX_PICKLE_BYTES, read_pickle, read_zip_by_tensor
from harness.common.formats.tree import walk
from harness.common.records import recording
from harness.common.records.recording import FILE, Value
from harness.readers import read_file
from harness.readers.safetensors_file import each_array
from harness.readers.transcripts import read_transcripts, records_by_id

ITS_BYTES, ITS_NAME = "its bytes", "its name"
_LARGE_BYTES, _MOST_KEPT_BYTES = 2**27, 2**28
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


class FileReader:
    """Reads the files of one run. It keeps their tensors whole while there is room, and then only their sketches."""

    def __init__(self, run_text: RunText, *, pairs_records_by_id: bool) -> None:
        self._run_text, self._pairs_records_by_id, self._room = run_text, pairs_records_by_id, _MOST_KEPT_BYTES

    def values(self, file: WrittenFile) -> Iterator[Value]:
        blank = Value(FILE, self._run_text.plain(file.name), is_optional=file.is_librarys)
        name_form = recording.SETTING if file.is_librarys else recording.NAME
        yield dataclasses.replace(blank, part=ITS_NAME, text=[blank.owner], form=name_form)
        for value in self._contents(file, blank):
            if value.array is not None:
                self._room -= value.array.nbytes
                if self._room < 0 and value.array.size > 1:
                    value = dataclasses.replace(value, array=None)
            yield value

    def _contents(self, file: WrittenFile, blank: Value) -> Iterator[Value]:
        if is_export(file.path):
            sketch = sketch_bytes(file.path)
            yield dataclasses.replace(blank, part=ITS_BYTES, sketch=sketch, form=recording.EXPORT, is_optional=False)
        elif not file.old_bytes and (document := read_data(file.path)):
            if self._pairs_records_by_id and document.kind in ("json", "manifest"):
                document = document.holding(records_by_id(document.content))
            yield from TreeReader(blank, self._run_text.plain, document).values()
        elif (text := read_text(file.path, file.old_bytes)) is None:
            yield dataclasses.replace(blank, part=ITS_BYTES, sketch=sketch_bytes(file.path), form=recording.BYTES)
        elif columns := _columns(file.path, text):
            yield dataclasses.replace(blank, part="its columns", text=[" ".join(columns)], form=recording.SETTING)
            for name, cells in sorted(columns.items()):
                lines = [f"row{number} {self._run_text.plain(cell)}" for number, cell in enumerate(cells, 1)]
                yield dataclasses.replace(blank, part=name, text=lines, form=recording.TEXT)
        else:
            yield from self._text_values(text, blank)

    def _text_values(self, text: str, blank: Value) -> Iterator[Value]:
        own, others = self._run_text.split(read_transcripts(text).content)
        if any(own) and is_transcript(own):
            yield dataclasses.replace(blank, text=own, form=recording.TRANSCRIPT, is_optional=False)
        elif blank.is_optional:
            yield dataclasses.replace(blank, text=own, form=recording.LIBRARY_TEXT)
        else:
            yield dataclasses.replace(blank, text=own, form=recording.TEXT)
        if others:
            yield dataclasses.replace(blank, part=LIBRARIES, text=others, form=recording.LIBRARY_TEXT, is_optional=True)


def is_export(path: Path) -> bool:
    """Say whether a file is a model in ONNX or TorchScript."""
    if zipfile.is_zipfile(path):
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    return path.suffix == ".onnx"


def read_data(path: Path) -> Document | None:
    """Read a file of tensors, lattices, audio, JSON or a pickle. Give None for any other."""
    with contextlib.suppress(BadInput), refusing_damage():
        document = _read_large(path) or read_file(path)
        if document.kind in ("transcripts", "symbols") or _is_mistaken_for_a_lattice(document):
            return None
        return document
    with contextlib.suppress(BadInput), refusing_damage(), opened(path) as source:
        if source.head.startswith(b"\x80") and source.size <= MAX_PICKLE_BYTES:
            data = source.stream.read()
            if max(place or 0 for _, _, place in pickletools.genops(data)) == len(data) - 1:  # no other follows
                return Document("pickle", read_pickle(data))
    return None


def _read_large(path: Path) -> Document | None:
    """Read a large checkpoint one tensor at a time, and keep only the sketches."""
    if path.stat().st_size < _LARGE_BYTES:
        return None
    if path.suffix == ".safetensors":
        return Document("safetensors", {name: shrunk(array) for name, array in each_array(path)})
    with contextlib.suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        content = read_zip_by_tensor(archive, shrunk)
        if not any(isinstance(node, dict) and "arcs" in node for _, node in walk(content)):
            return Document("torch", content)
    return None


def _is_mistaken_for_a_lattice(document: Document) -> bool:
    """Any table of integers reads as OpenFst's text, but it has no final state, and so no path."""
    return (
        document.format == "openfst" and not np.isfinite(dict(lattice_totals(document.content.lattice))["paths"]).any()
    )


def read_text(path: Path, start: int = 0) -> str | None:
    """Read a file's text from a byte on. Give None if it is no text."""
    if path.stat().st_size <= start:
        return ""
    with contextlib.suppress(BadInput), opened(path) as source:
        stream = source.from_start()
        if not source.gzipped:
            stream.seek(start)
        with refusing_damage():
            text = decoded(stream.read(lattice_text.MAX_BYTES + 1), strict=False)
        if not re.search("[\0-\6]", text):
            return text
    return None


def _columns(path: Path, text: str) -> dict[str, list[str]] | None:
    """Read a table whose first row names its columns."""
    if path.suffix not in _DELIMITERS:
        return None
    try:
        header, *rows = filter(None, csv.reader(text.split("\n"), delimiter=_DELIMITERS[path.suffix]))
    except (csv.Error, ValueError):
        return None
    has_names = len(set(header)) == len(header) and not any(name.isdigit() or DECIMAL.search(name) for name in header)
    if not (rows and has_names and all(len(row) == len(header) for row in rows)):
        return None
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def sketch_bytes(path: Path) -> Sketch:
    with path.open("rb") as stream:
        blocks = (np.frombuffer(block, np.uint8) for block in iter(lambda: stream.read(BLOCK), b""))
        return sketch_blocks(blocks, (path.stat().st_size,), "uint8")
