"""Reads and writes k2's text: ``src dst label [aux...] [[ ragged ]...] [score]``, then the final state alone."""

from __future__ import annotations

import dataclasses
import re
from typing import Any, Iterable, Sequence

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.lattice import Fsa, Lattice, Ragged, check_state_count, validate
from harness.common.formats.lattice_text.fields import INTEGER, Line, TextOptions, lines_of, written
from harness.common.formats.saved_lattice import SavedLattice

PRINTED = re.compile(r"k2\.Fsa(?:Vec)?:|FsaVec\[\d+\]:")
_MEMBER = re.compile(r"k2\.Fsa:|FsaVec\[\d+\]:")
_ATTRIBUTE = re.compile(r"^[ \t]*(\w+): *(tensor|RaggedTensor)\(([^()]*)\)", re.M)


def read(text: str, options: TextOptions) -> SavedLattice:
    """Read one FSA, or several that follow one another."""
    members: list[list[Line]] = [[]]
    for line in _lines(text, 1):
        members[-1].append(line)
        if len(line.fields) == 1:
            members.append([])
    members = [member for member in members if member]
    return _lattice(members, options.aux_columns, ([], []), is_vector=len(members) != 1)


def read_printed(text: str, options: TextOptions) -> SavedLattice:
    """Read what ``print(fsa)`` shows. The lines after the properties tell which attribute each column is."""
    body, _, trailer = text.partition("properties_str")
    before, *parts = _MEMBER.split(body)
    members, first = [], 1 + before.count("\n")
    for part in parts:
        members.append(list(_lines(part, first)))
        first += part.count("\n")
    found = sorted(_ATTRIBUTE.findall(trailer))
    plain = [name for name, kind, values in found if kind == "tensor" and "torch.int32" in values]
    ragged = [name for name, kind, _ in found if kind == "RaggedTensor"]
    aux_columns = options.aux_columns
    if aux_columns is None:  # a printed arc always ends with its score
        aux_columns = max([0, *(len(_split(line)[0]) - 4 for member in members for line in member)])
    saved = _lattice(members, aux_columns, (plain, ragged), is_vector="FsaVec" in body or len(members) != 1)
    if saved.is_vector and "properties_str" not in text:
        return dataclasses.replace(saved, notes=[*saved.notes, "it lacks its last lines, so members may be missing"])
    return saved


def _lines(text: str, first: int) -> Iterable[Line]:
    return lines_of(text.replace("[", " [ ").replace("]", " ] "), first)


def _split(line: Line) -> tuple[list[str], list[list[int]]]:
    """Return the fields outside brackets, and the lists inside them."""
    if "[" not in line.fields:
        return line.fields, []
    pieces = re.split(r"\[([^\[\]]*)\]", " ".join(line.fields))
    lists = [[line.integer(label, "a label") for label in inside.split()] for inside in pieces[1::2]]
    return " ".join(pieces[::2]).split(), lists


def _lattice(
    members: Sequence[Sequence[Line]], aux_columns: int | None, names: tuple[list[str], list[str]], *, is_vector: bool
) -> SavedLattice:
    arcs = [_split(line) for member in members for line in member if len(line.fields) > 2]
    notes: list[str] = []
    if aux_columns is None:
        aux_columns, notes = _count_aux_columns([fields for fields, _ in arcs if len(fields) > 2])
    plain, ragged = names
    counts = aux_columns, max((len(lists) for _, lists in arcs), default=0)
    if (len(plain), len(ragged)) != counts:
        usual = ["aux_labels", *(f"aux_labels{index + 1}" for index in range(1, sum(counts)))]
        plain, ragged = usual[:aux_columns], usual[aux_columns : sum(counts)]
    saved = SavedLattice(Lattice([_fsa(member, plain, ragged) for member in members]), is_vector, notes=notes)
    check_state_count(saved.num_states, saved.num_arcs)
    for index, fsa in enumerate(saved.fsas):
        validate(fsa, index)
    return saved


def _count_aux_columns(arcs: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    """The last column is the score, unless it looks just as k2's output labels do: -1 on the final arcs only."""
    width = max(map(len, arcs), default=3)
    like_outputs = width > 3 and all(
        len(arc) == width and INTEGER.match(arc[-1]) and (int(arc[-1]) == -1 if arc[2] == "-1" else int(arc[-1]) >= 0)
        for arc in arcs
    )
    if like_outputs:
        return width - 3, [f"column {width} was read as output labels; if it is scores, pass --aux-columns {width - 4}"]
    return max(0, width - 4), []


def _fsa(lines: Sequence[Line], plain: Sequence[str], ragged: Sequence[str]) -> Fsa:
    width, rows = 3 + len(plain), []
    for line in lines[:-1]:
        fields, lists = _split(line)
        if len(fields) not in (width, width + 1) or len(lists) != len(ragged):
            layout = ["src dst label", *plain, *(f"[ {name} ]" for name in ragged), "score"]
            raise line.refusal(f"expected an arc of k2: {' '.join(layout)}")
        labels = [line.integer(label, "a label") for label in fields[2:width]]
        score = line.real(fields[width]) if len(fields) > width else 0.0
        rows.append(([line.state(0), line.state(1), *labels], score, lists))
    if lines and len(lines[-1].fields) != 1:
        raise BadInput(f"it ends on line {lines[-1].number} without the final state alone on a line; is it cut short?")
    rows.sort(key=lambda row: row[0][0])
    src, dst, labels_read, *aux = np.array([row[0] for row in rows], np.int32).reshape(-1, width).T
    attributes: dict[str, Any] = dict(zip(plain, aux))
    attributes.update({name: Ragged.of([row[2][index] for row in rows]) for index, name in enumerate(ragged)})
    scores = np.array([row[1] for row in rows], np.float64)
    return Fsa(lines[-1].state(0) + 1 if lines else 0, src, dst, labels_read, scores, attributes)


def write(saved: SavedLattice) -> str:
    return "".join(_text(fsa, _columns(fsa)) for fsa in saved.fsas)


def write_printed(saved: SavedLattice) -> str:
    texts = [_text(fsa, _columns(fsa)) for fsa in saved.fsas]
    members = "".join(f"FsaVec[{index}]: {text}" for index, text in enumerate(texts))
    body = f"k2.FsaVec: \n{members}" if saved.is_vector else f"k2.Fsa: {texts[0]}"
    columns = _columns(saved.fsas[0]) if saved.fsas else {}
    kinds = {name: "RaggedTensor" if isinstance(values, Ragged) else "tensor" for name, values in columns.items()}
    trailer = "".join(f"{name}: {kind}([...], dtype=torch.int32)\n" for name, kind in kinds.items())
    return f'{body}properties_str = "Valid".\n{trailer}'


def _columns(fsa: Fsa) -> dict[str, Any]:
    """Return the integer attributes in k2's order: by name, and the ragged ones last."""
    kept = [item for item in fsa.attributes.items() if isinstance(item[1], Ragged) or item[1].dtype == np.int32]
    return dict(sorted(kept, key=lambda item: (isinstance(item[1], Ragged), item[0])))


def _text(fsa: Fsa, attributes: dict[str, Any]) -> str:
    def cell(value: Any) -> str:
        return " ".join(["[", *map(str, value), "]"]) if isinstance(value, list) else str(value)

    columns = [map(cell, column.tolist()) for column in (fsa.src, fsa.dst, fsa.labels, *attributes.values())]
    arcs = "".join(" ".join(row) + "\n" for row in zip(*columns, written(fsa.scores)))
    return f"{arcs}{fsa.num_states - 1}\n" if fsa.num_states else ""
