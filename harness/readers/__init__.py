"""Reads every file that the commands take: those that a stack can read too, and those that need a library."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.formats import lattice_text
from harness.common.formats.document import Document, read_binary, text_of
from harness.common.formats.lattice_text import NoLattice, TextOptions
from harness.common.formats.opening import OpenedFile, naming, opened
from harness.readers import audio, graphs, records, safetensors_file

_PLAIN_TEXT = (
    "plain text, with no arc of k2, OpenFst, Kaldi or HTK, and no manifest, symbol table or transcripts with ids. "
    "If it is an error or a list of versions, `harness doctor` reads it"
)


def read_file(path: Path, options: TextOptions | None = None, *, any_text: bool = False) -> Document:
    """Read a file, telling its format by content. With ``any_text``, text of no known kind is taken for transcripts."""
    with naming(path), opened(path) as source:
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
        if document := records.read_symbols(text) or records.read_transcripts(text, need_ids=not any_text):
            return document
        raise BadInput(_PLAIN_TEXT) from None
