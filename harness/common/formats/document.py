"""Reads lattices and tensors, telling their format by content, and writes them back in that format."""

from __future__ import annotations

import dataclasses
import gzip
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats import lattice_text, numpy_file
from harness.common.formats.arrays import decode_arrays, write_arrays
from harness.common.formats.audio import SAMPLE_RATE, read_wav
from harness.common.formats.lattice import Lattice
from harness.common.formats.lattice_text import TextOptions
from harness.common.formats.opening import OpenedFile, naming, opened, refusing_damage
from harness.common.formats.recognising import refuse_if_recognised
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.text import as_text
from harness.common.formats.torch_file import read_pre_zip, read_zip
from harness.common.formats.torch_writer import write_torch
from harness.common.formats.tree import converted

CAPTURE_KEY = "harness_capture"
CAPTURE_FORMAT = 1
"""The newest version that can be read. A capture stores its own under ``CAPTURE_KEY``."""
MAX_LINES = 5_000_000
TEXT_KINDS = ("manifest", "symbols", "transcripts", "json", "records")
WRITABLE = ("torch", "torch-pre-zip", "npz", "npy", "arrays", *lattice_text.FORMATS)
_CHECKPOINT_KEYS = {"model", "state_dict", "model_state_dict", "optimizer"}


@dataclass(frozen=True, eq=False)
class Document:
    format: str
    """``torch``, ``torch-pre-zip``, ``npz``, ``npy``, ``arrays`` (our own), or another reader's name."""
    content: Any
    """A tree of arrays and records, with a :class:`SavedLattice` wherever it holds a lattice."""
    gzipped: bool = False
    sample_rate: int | None = None
    """Of audio, whose content is ``[samples]`` or ``[channels, samples]``."""

    @property
    def kind(self) -> str:
        """``lattice``, ``batch``, ``capture``, ``checkpoint``, ``audio``, a kind of text, or else ``tensors``."""
        content = self.content
        if self.format in TEXT_KINDS:
            return self.format
        if isinstance(content, SavedLattice):
            return "lattice"
        if not isinstance(content, dict):
            return "audio" if self.sample_rate else "tensors"
        if CAPTURE_KEY in content:
            return "capture"
        if is_batch(content):
            return "batch"
        weights = any(isinstance(content.get(key), dict) for key in _CHECKPOINT_KEYS)
        if weights or any(str(key).endswith(".weight") for key in content):
            return "checkpoint"
        return "tensors"

    def holding(self, content: Any) -> Document:
        return dataclasses.replace(self, content=content)


def is_batch(node: Any) -> bool:
    return isinstance(node, dict) and "inputs" in node and "supervisions" in node


def read_document(path: Path, options: TextOptions | None = None) -> Document:
    """Read a file in one of the formats that need NumPy alone, and so can be read inside a stack."""
    with naming(path), opened(path) as source:
        return read_binary(source) or Document(*lattice_text.read(text_of(source), options), source.gzipped)


def text_of(source: OpenedFile) -> str:
    with refusing_damage():
        return decoded(source.from_start().read(lattice_text.MAX_BYTES + 1), strict=True)


def decoded(data: bytes, *, strict: bool) -> str:
    """Decode the text of a file, unless it is too much to hold in memory as lines and words."""
    if len(data) > lattice_text.MAX_BYTES:
        raise BadInput(f"as text, it is larger than the limit of {lattice_text.MAX_BYTES // 2**20} MiB")
    lines = max(data.count(b"\n"), data.count(b"\r"))
    if lines > MAX_LINES:
        raise BadInput(f"it has {lines:,} lines; the limit is {MAX_LINES:,}")
    return as_text(data, strict=strict)


def read_binary(source: OpenedFile) -> Document | None:
    """Read a file, unless it is text."""
    with refusing_damage():
        found = _read_binary(source)
    if found is None:
        return None
    form, content = found
    if form.startswith("torch") and isinstance(content, dict) and "arcs" in content:
        content = SavedLattice.from_dict(content)
    rate = SAMPLE_RATE if form == "wav" else None
    return Document(form, converted(content, _is_lattice, _as_saved), source.gzipped, rate)


def _read_binary(source: OpenedFile) -> tuple[str, Any] | None:
    head = source.head
    if head.startswith(b"RIFF"):
        return "wav", read_wav(source.stream)
    if head.startswith(numpy_file.MAGIC):
        return "npy", numpy_file.read_npy(source.stream, source.size)
    if head.startswith(b"\x80"):
        return "torch-pre-zip", read_pre_zip(source.stream)
    if head.startswith((b"PK\x03", b"PK\x05")):
        with zipfile.ZipFile(source.stream) as archive:
            if {"manifest.json", "repro.py"} <= set(archive.namelist()):
                raise BadInput("a bundle: `harness replay` runs it, and its input can be read once it is unpacked")
            if not numpy_file.is_npz(archive):
                return "torch", read_zip(archive)
            entries = numpy_file.read_npz(archive)
        if "tree" in entries and entries["tree"].tobytes().startswith(b'{"format"'):
            return "arrays", decode_arrays(entries)
        return "npz", entries
    refuse_if_recognised(head)
    if "\0" in as_text(head):
        raise BadInput("a binary file, but not written by torch.save or NumPy")
    return None


def _is_lattice(node: object) -> bool:
    if isinstance(node, dict):
        arcs = node.get("arcs")
        return isinstance(arcs, np.ndarray) and arcs.dtype == np.int32
    return isinstance(node, Lattice)


def _as_saved(node: Lattice | dict[str, Any]) -> SavedLattice:
    if isinstance(node, Lattice):
        return SavedLattice(node)
    return SavedLattice.from_dict(node)


def write_document(path: Path, document: Document) -> None:
    """Write a document in its own format. Equal documents give equal bytes."""
    with path.open("wb") as stream:
        if not document.gzipped:
            _write(stream, document)
            return
        plain = io.BytesIO()  # a ZIP writer seeks back, which gzip cannot
        _write(plain, document)
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as packed:
            packed.write(plain.getbuffer())


def _write(stream: IO[bytes], document: Document) -> None:
    form = document.format
    if form in lattice_text.FORMATS:
        stream.write(lattice_text.write(form, document.content).encode())
        return

    def unwrapped(saved: SavedLattice) -> object:
        if form == "arrays":
            return saved.lattice
        return saved.as_dict()

    content = converted(document.content, lambda node: isinstance(node, SavedLattice), unwrapped)
    if form.startswith("torch"):
        write_torch(stream, content, pre_zip=form == "torch-pre-zip")
    elif form == "arrays":
        write_arrays(stream, content)
    elif form == "npz":
        numpy_file.write_npz(stream, content)
    else:
        numpy_file.write_npy(stream, content)
