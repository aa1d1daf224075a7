"""Reads what a script leaves behind, its files and the numbers that it prints, as values to compare."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from harness.common.compare.sketch import BLOCK, Sketch, sketch_array, sketch_blocks, sketch_lattice
from harness.common.errors import BadInput
from harness.common.formats.document import Document, read_document
from harness.common.formats.lattice import Ragged
from harness.common.formats.opening import refusing_damage
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.text import read_text
from harness.common.formats.tree import converted, name_of, walk
from harness.common.records.recording import FILE, METRIC, Value
from harness.triage.bisect.printed_numbers import last_number

BYTES = "its bytes"
"""The one part of a file whose format is unknown."""
_LOG = re.compile(r"(^|/)(logs?([/-]|(\.txt)?$)|events\.out\.tfevents)|[._]log(\.txt)?$")
_DECIMAL = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+)(?![\w.])")
_WEIGHT_NORM = re.compile(r"parametrizations\.(\w+)\.original([01])$")
"""Newer releases of torch save ``weight_g`` and ``weight_v`` under these names, and load either."""
_SAFETENSORS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4"}
Part = tuple[str, Sketch | list[str]]


def read_metrics(patterns: tuple[re.Pattern[str], ...], output: str) -> Iterator[Value]:
    for pattern in patterns:
        for line in filter(pattern.search, output.splitlines()):
            if (number := last_number(pattern, line)) is not None:
                yield Value(METRIC, pattern.pattern, sketch=sketch_array(np.array(number)))


def read_files(folder: Path) -> Iterator[Value]:
    """Read each file but the logs, which hold times and versions."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        name = path.relative_to(folder).as_posix()
        parts = _data_parts(path)
        if parts is None and _LOG.search(name):
            continue
        if parts is None:
            parts = _text_parts(path, folder) or [(BYTES, _sketch_bytes(path))]
        for part, content in parts or [("", [])]:
            if isinstance(content, Sketch):
                yield Value(FILE, name, part=part, sketch=content)
            else:
                yield Value(FILE, name, part=part, text=[line.replace(str(folder), "{tmp}") for line in content])


def _data_parts(path: Path) -> list[Part] | None:
    with contextlib.suppress(BadInput), refusing_damage():
        if path.suffix == ".safetensors":
            return list(_safetensors(path))
        document = read_document(path)
        if not _is_mistaken_for_a_lattice(document):
            # Beside its weights, a checkpoint has settings, paths and versions, which are expected to differ.
            return list(_tree_parts(document.content, arrays_only=document.kind == "checkpoint"))
    return None


def _is_mistaken_for_a_lattice(document: Document) -> bool:
    """Any table of integers reads as OpenFst's text, but it has no final state, and so no path."""
    return document.format == "openfst" and not dict(sketch_lattice(document.content.lattice))["paths"].norm


def _tree_parts(tree: Any, *, arrays_only: bool = False) -> Iterator[Part]:
    for place, node in walk(tree if arrays_only else converted(tree, _is_row, np.array)):
        name = _WEIGHT_NORM.sub(lambda found: f"{found[1]}_{'gv'[int(found[2])]}", name_of(place))
        if isinstance(node, SavedLattice):
            yield from ((f"{name} {part}".strip(), sketch) for part, sketch in sketch_lattice(node.lattice))
        elif isinstance(node, Ragged):
            yield name, sketch_array(np.concatenate([node.splits, node.values]))
        elif isinstance(node, np.ndarray) and node.dtype.kind in "biufc":
            if node.ndim or not arrays_only or "step" not in place:  # an optimizer's count is an int in some releases
                yield name, sketch_array(node)
        elif arrays_only:
            continue
        elif isinstance(node, np.ndarray):
            yield name, list(map(str, node.flat))
        elif isinstance(node, float) or (type(node) is int and abs(node) < 2**63):
            yield name, sketch_array(np.array(node))
        elif node is None or isinstance(node, (str, int, bytes)):
            yield name, [str(node)]


def _is_row(node: Any) -> bool:
    """Say whether this is a list of numbers or of strings, which is compared as one."""
    return isinstance(node, (list, tuple)) and set(map(type, node)) in ({int}, {float}, {int, float}, {str})


def _text_parts(path: Path, folder: Path) -> list[Part] | None:
    try:
        text = read_text(path)
    except BadInput:
        return None
    if "\0" in text:
        return None
    if text.lstrip().startswith(("{", "[")):
        for documents in ([text], text.strip().split("\n")):  # JSON, or JSON Lines
            with contextlib.suppress(BadInput, RecursionError, ValueError):
                trees = list(map(json.loads, documents))
                return list(_tree_parts(trees if trees[1:] else trees[0])) or [("", [])]
    text = text.replace(str(folder), "{tmp}")
    parts: list[Part] = [("", _DECIMAL.sub("#", text).splitlines())]
    if numbers := _DECIMAL.findall(text):
        parts.append(("numbers", sketch_array(np.array(numbers, np.float64))))
    return parts


def _safetensors(path: Path) -> Iterator[Part]:
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    for name in sorted(header.keys() - {"__metadata__"}):
        entry = header[name]
        array = data[start:][slice(*entry["data_offsets"])].view(_SAFETENSORS.get(entry["dtype"], "u1"))
        if entry["dtype"] == "BF16":
            array = (array.astype("<u4") << 16).view("<f4")
        yield name, sketch_array(np.asarray(array))


def _sketch_bytes(path: Path) -> Sketch:
    with path.open("rb") as stream:
        blocks = (np.frombuffer(block, np.uint8) for block in iter(lambda: stream.read(BLOCK), b""))
        return sketch_blocks(blocks, (path.stat().st_size,), "uint8")
