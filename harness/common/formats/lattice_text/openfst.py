"""Reads and writes OpenFst's text: ``src dst in [out] [cost]`` and ``state [cost]``. A cost is minus a score."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.lattice import FINAL_LABEL, Fsa, Lattice, check_state_count, validate
from harness.common.formats.lattice_text.fields import (
    INTEGER,
    Line,
    TextOptions,
    is_real,
    labels_in,
    lines_of,
    spelled,
    written,
)
from harness.common.formats.saved_lattice import SavedLattice


def read(text: str, options: TextOptions) -> SavedLattice:
    lines = list(lines_of(text))
    for line in lines:
        line.state(0)
    arcs, finals = [line for line in lines if len(line.fields) > 2], [line for line in lines if len(line.fields) <= 2]
    finals = sorted({line.state(0): line for line in finals}.values())  # a later cost replaces an earlier one
    if not finals:
        raise BadInput("as OpenFst text it has no final state, and as k2's no arc with label -1; is it cut short?")
    has_outputs, notes = _has_outputs(arcs) if options.aux_columns is None else (options.aux_columns > 0, [])
    width = 4 if has_outputs else 3
    for line in arcs:
        if len(line.fields) not in (width, width + 1):
            raise line.refusal(f"expected an arc of OpenFst: src dst {'in out' if has_outputs else 'in'} [cost]")
    costs = [line.real(line.fields[width]) if len(line.fields) > width else 0.0 for line in arcs]
    costs += [line.real(line.fields[1]) if len(line.fields) > 1 else 0.0 for line in finals]
    labels, words = labels_in(arcs, 2)
    outputs, output_words = labels_in(arcs, 3) if has_outputs else ([], {})
    attributes = {"aux_labels": np.array(outputs + [FINAL_LABEL] * len(finals), np.int32)} if has_outputs else {}
    fsa = with_one_final_state(arcs, finals, labels, 0 - np.array(costs), attributes)
    validate(fsa, 0)
    symbols = {name: table for name, table in (("labels", words), ("aux_labels", output_words)) if table}
    return SavedLattice(Lattice([fsa]), is_vector=False, symbols=symbols, notes=notes)


def _has_outputs(arcs: Sequence[Line]) -> tuple[bool, list[str]]:
    widths = {len(line.fields) for line in arcs}
    if widths != {4}:
        return max(widths, default=3) > 4, []
    last = {line.fields[3] for line in arcs}
    if all(INTEGER.match(text) and int(text) >= 0 for text in last):
        return True, ["column 4 was read as output labels; if it is costs, pass --aux-columns 0"]
    words = sum(not is_real(line.fields[3].replace(",", ".")) for line in arcs)
    fractions = sum(is_real(line.fields[3]) and not INTEGER.match(line.fields[3]) for line in arcs)
    return words > fractions, []


def with_one_final_state(
    arcs: Sequence[Line], finals: Sequence[Line], labels: list[int], scores: np.ndarray, attributes: dict[str, Any]
) -> Fsa:
    """Convert as k2 does: the start swaps numbers with state 0, and each final state gets an arc to a new one.

    ``scores`` and ``attributes`` have a row for each arc and then for each final state.
    """
    src = np.array([line.state(0) for line in (*arcs, *finals)], np.int64)
    ends = [line.state(1) for line in arcs]
    final = max([int(src.max()), *ends]) + 1 if len(src) else -1
    check_state_count(final, len(src))
    dst = np.array(ends + [final] * len(finals), np.int64)
    new_state = np.arange(final + 1)
    if len(src):
        start = min((*arcs[:1], *finals[:1])).state(0)
        new_state[[0, start]] = start, 0
    all_labels = np.array(labels + [FINAL_LABEL] * len(finals), np.int32)
    unsorted = Fsa(final + 1, src, dst, all_labels, scores, attributes)
    return unsorted.take(np.argsort(new_state[src], kind="stable"), new_state, final + 1)


def write(saved: SavedLattice) -> str:
    (fsa,) = saved.fsas
    return lines_for(saved, fsa, written(-fsa.scores))


def lines_for(saved: SavedLattice, fsa: Fsa, costs: Sequence[str]) -> str:
    """Write arcs and final states in the order of their states, so that the start comes first."""
    columns = {"labels": fsa.labels, **{name: fsa.attributes[name] for name in {"aux_labels"} & set(fsa.attributes)}}
    labels = zip(*(spelled(values, saved.symbols.get(name)) for name, values in columns.items()))
    final = fsa.num_states - 1
    lines = [
        "\t".join([str(src), cost] if dst == final else [str(src), str(dst), *label, cost]) + "\n"
        for src, dst, label, cost in zip(fsa.src.tolist(), fsa.dst.tolist(), labels, costs)
    ]
    return "".join(lines)
