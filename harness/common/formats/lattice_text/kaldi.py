"""Reads and writes Kaldi's text lattices, each of which is a key line, its arcs and an empty line.

An arc is ``src dst word graph,acoustic,ids``, or ``src dst id word graph,acoustic``.
"""

from __future__ import annotations

import itertools
from typing import Any, Sequence

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.lattice import FINAL_LABEL, Fsa, Lattice, Ragged, check_state_count, validate
from harness.common.formats.lattice_text.fields import INTEGER, Line, TextOptions, labels_in, lines_of, written
from harness.common.formats.lattice_text.openfst import lines_for, with_one_final_state
from harness.common.formats.saved_lattice import SavedLattice


def read(text: str, options: TextOptions) -> SavedLattice:
    keys, members = _members(list(lines_of(text)))
    arcs = [line for member in members for line in member if len(line.fields) > 2]
    is_compact = not any(len(line.fields) > 3 and "," not in line.fields[3] for line in arcs)
    width = 3 if is_compact else 4
    for line in arcs:
        if len(line.fields) not in (width, width + 1):
            layout = "word graph,acoustic,ids" if is_compact else "id word graph,acoustic"
            raise line.refusal(f"expected an arc of Kaldi: src dst {layout}")
    columns = {name: labels_in(arcs, column) for column, name in zip(range(2, width), ("labels", "aux_labels"))}
    remaining = {name: iter(labels) for name, (labels, _) in columns.items()}
    fsas = []
    for key, member in zip(keys, members):
        count = sum(len(line.fields) > 2 for line in member)
        if count and count == len(member):
            raise BadInput(f"lattice {key[:60]!r} has no final state; is it cut short?")
        own = {name: list(itertools.islice(labels, count)) for name, labels in remaining.items()}
        fsas.append(_fsa(member, own, options.acoustic_scale))
        validate(fsas[-1], len(fsas) - 1)
    symbols = {name: table for name, (_, table) in columns.items() if table}
    saved = SavedLattice(Lattice(fsas), symbols=symbols, keys=keys)
    check_state_count(saved.num_states, saved.num_arcs)
    return saved


def _members(lines: Sequence[Line]) -> tuple[list[str], list[list[Line]]]:
    keys: list[str] = []
    members: list[list[Line]] = []
    is_double_spaced = all(after.number > before.number + 1 for before, after in zip(lines, lines[1:]))
    for index, line in enumerate(lines):
        is_key = not INTEGER.match(line.fields[0])
        if is_key and any("," in field for field in line.fields[1:]):
            raise line.refusal("neither a key nor an arc")
        if len(line.fields) == 1 and not is_key:  # a final state, unless a new lattice starts after it
            after_gap = index == 0 or lines[index - 1].number < line.number - 1
            before_start = index + 1 < len(lines) and lines[index + 1].fields[0] == "0"
            is_key = after_gap and (before_start or (bool(keys) and not is_double_spaced))
        if is_key or not members:
            keys.append(" ".join(line.fields) if is_key else "lattice")
            members.append([])
        if not is_key:
            members[-1].append(line)
    return keys, members


def _fsa(lines: Sequence[Line], columns: dict[str, list[int]], acoustic_scale: float) -> Fsa:
    arcs, finals = [line for line in lines if len(line.fields) > 2], [line for line in lines if len(line.fields) <= 2]
    weights = [_weight(line, 2 + len(columns)) for line in arcs] + [_weight(line, 1) for line in finals]
    graph, acoustic = np.array([weight[:2] for weight in weights], np.float64).reshape(-1, 2).T
    attributes: dict[str, Any] = {"graph_costs": graph, "acoustic_costs": acoustic}
    if "aux_labels" in columns:
        attributes["aux_labels"] = np.array(columns["aux_labels"] + [FINAL_LABEL] * len(finals), np.int32)
    else:
        attributes["alignment"] = Ragged.of([weight[2] for weight in weights])
    scores = 0 - (graph + acoustic_scale * acoustic if acoustic_scale else graph)
    return with_one_final_state(arcs, finals, columns["labels"], scores, attributes)


def _weight(line: Line, column: int) -> tuple[float, float, list[int]]:
    """Read an arc's two costs and its transition ids. Kaldi leaves out a weight that costs nothing."""
    if len(line.fields) <= column:
        return 0.0, 0.0, []
    parts = line.fields[column].split(",")
    if len(parts) not in (2, 3):
        raise line.refusal("expected two costs: graph,acoustic")
    ids = parts[2].split("_") if parts[2:] and parts[2] else []
    return line.real(parts[0]), line.real(parts[1]), [line.integer(one, "a transition id") for one in ids]


def write(saved: SavedLattice) -> str:
    return "".join(f"{key} \n{lines_for(saved, fsa, _weights(fsa))}\n" for key, fsa in zip(saved.keys, saved.fsas))


def _weights(fsa: Fsa) -> list[str]:
    parts = [written(fsa.attributes[name]) for name in ("graph_costs", "acoustic_costs")]
    if "alignment" in fsa.attributes:
        parts.append(["_".join(map(str, ids)) for ids in fsa.attributes["alignment"].tolist()])
    return [",".join(weight) for weight in zip(*parts)]
