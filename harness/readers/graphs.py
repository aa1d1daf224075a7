"""Reads a binary FST with kaldifst, and an ARPA language model, as its G, with kaldilm.

Both libraries end their process on a damaged file, so they run in another: ``python -m`` this module.
"""

from __future__ import annotations

import io
import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats import lattice_text
from harness.common.formats.document import Document
from harness.common.formats.lattice import FINAL_LABEL, Fsa, Lattice, validate
from harness.common.formats.lattice_text import TextOptions
from harness.common.formats.lattice_text.fields import numbered
from harness.common.formats.lattice_text.members import with_one_final_state
from harness.common.formats.opening import OpenedFile, check_size
from harness.common.formats.recognising import OPENFST
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.text import CONVERT_IT, as_text
from harness.common.layout import PACKAGE

_ARPA = re.compile(r"^\s*\\data\\\s+ngram ", re.M)
_FST_TYPES = re.compile(rb"(?s).{8}(\w+).{4}(\w+)")
_BACKOFF = "#0"
_SECONDS = 1800
_MAX_BYTES = 2**31
_CONST_HEADER = struct.Struct("<41x3q")
"""It ends with the start state, and the numbers of states and arcs."""
_STATE = np.dtype([("cost", "<f4"), ("first_arc", "<u4"), ("arcs", "<i4"), ("epsilons", "<u4", 2)])
_ARC = np.dtype([("labels", "<i4"), ("aux_labels", "<i4"), ("cost", "<f4"), ("dst", "<i4")])


def read(source: OpenedFile) -> Document | None:
    is_binary = source.head.startswith(OPENFST)
    if not is_binary and not _ARPA.search(as_text(source.head)):
        return None
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        copy = Path(folder, "graph")
        if is_binary:
            form, kind = "openfst-binary", _kind_of_fst(source.head)
            check_size(source.size, lattice_text.MAX_BYTES if kind == "lattice" else _MAX_BYTES, "as a binary FST, it")
            with copy.open("wb") as stream:
                shutil.copyfileobj(source.stream, stream)
        else:
            form = kind = "arpa"
            check_size(source.size, _MAX_BYTES, "as an ARPA file, it")
            _copy_without_indent(source, copy)
        _convert_elsewhere(kind, copy)
        if kind == "lattice":
            text = as_text(copy.with_suffix(".txt").read_bytes())
            return Document(form, lattice_text.read(text, TextOptions("kaldi", aux_columns=1))[1])
        return Document(form, _read_converted(copy))


def _copy_without_indent(source: OpenedFile, copy: Path) -> None:
    """A paste may be indented, and kaldilm would read that as an empty field."""
    text = io.TextIOWrapper(source.stream, json.detect_encoding(source.head))
    try:
        with copy.open("w", encoding="utf-8") as stream:
            stream.writelines(f"{line.strip()}\n" for line in text)
    except UnicodeDecodeError as error:
        raise BadInput(f"its text is not {error.encoding.upper()}. {CONVERT_IT}") from None
    finally:
        text.detach()


def _kind_of_fst(head: bytes) -> str:
    layout, arcs = "damaged", "unknown"
    if found := _FST_TYPES.match(head):
        layout, arcs = found[1].decode(), found[2].decode()
    if (layout, arcs) == ("vector", "lattice4"):
        return "lattice"
    if layout not in ("vector", "const") or arcs != "standard":
        raise BadInput(f"a binary {layout} FST with {arcs} arcs; print it with `fstprint`, or Kaldi's `lattice-copy`")
    return layout


def _convert_elsewhere(kind: str, path: Path) -> None:
    what = "an ARPA file" if kind == "arpa" else "a binary FST"
    command = [sys.executable, "-m", __name__, kind, str(path)]
    try:
        done = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise BadInput(f"{what} that was not read in {_SECONDS} s") from None
    if done.returncode:
        lines = as_text(done.stderr).replace(str(path), "").strip().splitlines() or ["the reader crashed"]
        cause = next((line for line in lines if line.startswith(("ERROR", "[E]", "[F]"))), lines[-1])
        raise BadInput(f"{what} that is damaged or cut short ({cause.strip()[:200]})")


def _read_converted(path: Path) -> SavedLattice:
    """Read the tables with which a const FST ends: one of its states, and one of its arcs."""
    const = path.with_suffix(".const")
    with const.open("rb") as stream:
        start, num_states, num_arcs = _CONST_HEADER.unpack(stream.read(_CONST_HEADER.size))
        stream.seek(-num_states * _STATE.itemsize - num_arcs * _ARC.itemsize, io.SEEK_END)
        states, arcs = np.fromfile(stream, _STATE, num_states), np.fromfile(stream, _ARC, num_arcs)
    finals = np.flatnonzero(states["cost"] != np.inf).astype(np.int32)
    if num_arcs and not (0 <= start < num_states and 0 <= arcs["dst"].min() <= arcs["dst"].max() < num_states):
        raise BadInput("a binary FST that is damaged: it names a state that does not exist")
    if not len(finals):
        raise BadInput("it has no final state")
    ends, columns, symbols = np.full(len(finals), FINAL_LABEL, np.int32), {}, {}
    for name in ("labels", "aux_labels"):
        labels = arcs[name]
        if path.with_suffix(f".{name}").exists():
            labels, symbols[name] = _numbered_by_word(labels, path.with_suffix(f".{name}"))
        columns[name] = np.concatenate([labels, ends])
    src = np.concatenate([np.arange(num_states, dtype=np.int32).repeat(states["arcs"]), finals])
    scores = 0 - np.concatenate([arcs["cost"], states["cost"][finals]])
    table = Fsa(0, src, np.concatenate([arcs["dst"], ends]), columns.pop("labels"), scores, columns)
    del arcs
    fsa = with_one_final_state(table, np.argsort(src != start, kind="stable").astype(np.int32))
    validate(fsa, 0)
    return SavedLattice(Lattice([fsa]), is_vector=False, symbols=symbols)


def _numbered_by_word(labels: np.ndarray, table: Path) -> tuple[np.ndarray, dict[int, str]]:
    """Give the labels the numbers that they would have if the FST were printed with its words."""
    words = {}
    for line in as_text(table.read_bytes(), strict=True).strip("\n").split("\n"):
        word, _, label = line.rpartition("\t")
        words[int(label)] = word
    used = np.unique(labels)
    numbers, symbols = numbered([words.get(label, str(label)) for label in used.tolist()])
    return numbers[np.searchsorted(used, labels)], symbols


def _convert(kind: str, path: str) -> None:
    import kaldifst

    if kind == "arpa":
        import kaldilm

        kaldilm.arpa2fst(path, f"{path}.fst", disambig_symbol=_BACKOFF, keep_symbols=True)
        kind, path = "vector", f"{path}.fst"
    reader = {"vector": kaldifst.StdVectorFst, "const": kaldifst.StdConstFst, "lattice": kaldifst.Lattice}[kind]
    fst = reader.read(path)
    if fst is None:
        sys.exit(1)
    stem = Path(path).with_suffix("")
    if kind == "lattice":
        stem.with_suffix(".txt").write_text(fst.to_str(fst_field_separator=" "), "utf-8")
        return
    for name, symbols in (("labels", fst.input_symbols), ("aux_labels", fst.output_symbols)):
        if symbols:
            symbols.write_text(f"{stem}.{name}")
    kaldifst.StdConstFst(fst).write(f"{stem}.const")


if __name__ == "__main__":
    _convert(*sys.argv[1:])
