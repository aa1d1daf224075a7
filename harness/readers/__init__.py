"""Reads every file that the commands take: those that a stack can read too, and those that need a library."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.formats import lattice_text
from harness.common.formats.document import Document, read_binary, text_of
from harness.common.formats.lattice_text import NoLattice, TextOptions
from harness.common.formats.opening import OpenedFile, naming, opened
from harness.readers import audio, graphs, records, safetensors_file, transcripts

_PLAIN_TEXT = (
    "plain text, with no arc of k2, OpenFst, Kaldi or HTK, and no manifest, symbol table or transcripts with ids. "
    "If it is an error or a list of versions, `harness doctor` reads it"
)


def read_file(path: Path, options: TextOptions | None = None, *, any_text: bool = False) -> Document:
    """Read a file, telling its format by content. With ``any_text``, text of no known kind is taken for transcripts."""
    with naming(path), opened(path) as source:
        return read_opened(source, options, any_text=any_text)


@contextlib.contextmanager
def opened_file(path: Path) -> Iterator[OpenedFile]:
    """Open one of several files. Only a refusal to open it gets its name."""
    with contextlib.ExitStack() as files:
        with naming(path):
            source = files.enter_context(opened(path))
        yield source


def read_opened(source: OpenedFile, options: TextOptions | None = None, *, any_text: bool = False) -> Document:
    document = read_with_library(source) or read_binary(source) or _read_text(text_of(source), options, any_text)
    return dataclasses.replace(document, gzipped=source.gzipped)


def read_with_library(source: OpenedFile) -> Document | None:
    """Read a file, if it is in a format that a stack cannot read."""
    return audio.read(source) or safetensors_file.read(source) or graphs.read(source)


def _read_text(text: str, options: TextOptions | None, any_text: bool) -> Document:
    if document := records.read_json(text):
        return document
    try:
        return Document(*lattice_text.read(text, options))
    except NoLattice:
        document = records.read_symbols(text) or transcripts.read_transcripts(text)
        if any_text or document.kind == "symbols" or transcripts.lines_by_id(document.content):
            return document
        raise BadInput(_PLAIN_TEXT) from None
