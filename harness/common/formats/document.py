"""Reads any file that the harness knows, telling its format by content, and writes it back in that format."""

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
from harness.common.formats.audio import read_wav
from harness.common.formats.lattice import Lattice
from harness.common.formats.lattice_text import TextOptions
from harness.common.formats.opening import OpenedFile, check_size, naming, opened, refusing_damage
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.text import as_text
from harness.common.formats.torch_file import read_pre_zip, read_zip
from harness.common.formats.torch_writer import write_torch
from harness.common.formats.tree import converted

CAPTURE_KEY = "harness_capture"
CAPTURE_FORMAT = 1
"""The newest version that can be read. A capture stores its own under ``CAPTURE_KEY``."""
_CHECKPOINT_KEYS = {"model", "state_dict", "model_state_dict", "optimizer"}


@dataclass(frozen=True, eq=False)
class Document:
    format: str
    """``torch``, ``torch-pre-zip``, ``npz``, ``npy``, ``arrays`` (our own), ``wav``, or one of the text formats."""
    content: Any
    """A tree of arrays and records, with a :class:`SavedLattice` wherever it holds a lattice."""
    gzipped: bool = False

    @property
    def kind(self) -> str:
        """``lattice``, ``batch``, ``capture``, ``checkpoint``, ``audio``, or else ``tensors``."""
        content = self.content
        if isinstance(content, SavedLattice):
            return "lattice"
        if not isinstance(content, dict):
            return "audio" if self.format == "wav" else "tensors"
        if CAPTURE_KEY in content:
            return "capture"
        if is_batch(content):
            return "batch"
        weights = any(isinstance(content.get(key), dict) for key in _CHECKPOINT_KEYS)
        return "checkpoint" if weights or any(str(key).endswith(".weight") for key in content) else "tensors"

    def holding(self, content: Any) -> Document:
        return dataclasses.replace(self, content=content)


def is_batch(node: Any) -> bool:
    return isinstance(node, dict) and "inputs" in node and "supervisions" in node


def read_document(path: Path, options: TextOptions | None = None) -> Document:
    with naming(path), opened(path) as source:
        with refusing_damage():
            found = _read_binary(source)
        if found is None:
            check_size(source.size, lattice_text.MAX_BYTES, "as text, it")
            found = lattice_text.read(as_text(source.stream.read()), options or TextOptions())
        form, content = found
        if form.startswith("torch") and isinstance(content, dict) and "arcs" in content:
            return Document(form, SavedLattice.from_dict(content), source.gzipped)
        return Document(form, converted(content, _is_lattice, _as_saved), source.gzipped)


def _read_binary(source: OpenedFile) -> tuple[str, Any] | None:
    head, stream = source.head, source.stream
    if head.startswith(b"RIFF"):
        return "wav", read_wav(stream)
    if head.startswith(numpy_file.MAGIC):
        return "npy", numpy_file.read_npy(stream, source.size)
    if head.startswith(b"\x80"):
        return "torch-pre-zip", read_pre_zip(stream)
    if head.startswith((b"PK\x03", b"PK\x05")):
        with zipfile.ZipFile(stream) as archive:
            if {"manifest.json", "repro.py"} <= set(archive.namelist()):
                raise BadInput("a bundle: `harness replay` runs it, and its input can be read once it is unpacked")
            if not numpy_file.is_npz(archive):
                return "torch", read_zip(archive)
            entries = numpy_file.read_npz(archive)
        is_ours = "tree" in entries and entries["tree"].tobytes().startswith(b'{"format"')
        return ("arrays", decode_arrays(entries)) if is_ours else ("npz", entries)
    if b"\xd6\xfd\xb2\x7e" in head[:256]:
        raise BadInput("a binary OpenFst or Kaldi file; print it with `fstprint` or `lattice-copy ark:FILE ark,t:-`")
    if "\0" in as_text(head):
        raise BadInput("a binary file, but not written by torch.save or NumPy")
    return None


def _is_lattice(node: Any) -> bool:
    arcs = node.get("arcs") if isinstance(node, dict) else None
    return isinstance(node, Lattice) or (isinstance(arcs, np.ndarray) and arcs.dtype == np.int32)


def _as_saved(node: Any) -> SavedLattice:
    return SavedLattice(node) if isinstance(node, Lattice) else SavedLattice.from_dict(node)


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
    plain = (lambda saved: saved.lattice) if form == "arrays" else SavedLattice.as_dict
    content = converted(document.content, lambda node: isinstance(node, SavedLattice), plain)
    if form.startswith("torch"):
        write_torch(stream, content, pre_zip=form == "torch-pre-zip")
    else:
        {"arrays": write_arrays, "npz": numpy_file.write_npz, "npy": numpy_file.write_npy}[form](stream, content)
