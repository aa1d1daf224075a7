"""One inspection of a whole file, whatever it holds."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from harness.common.errors import BadInput
from harness.common.formats.document import CAPTURE_FORMAT, CAPTURE_KEY, Document, is_batch
from harness.common.formats.inert import Inert
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.tree import Place, name_of, walk
from harness.common.records.signature import Failure
from harness.triage.inspect import tensors
from harness.triage.inspect.batches import inspect_batch
from harness.triage.inspect.findings import Inspection, Limits, non_finite
from harness.triage.inspect.lattices import Advance, inspect_lattice

_CHECKPOINT = "a checkpoint holds weights, and no failing input; look for the batch-<uuid>.pt beside it"


def survey(document: Document, limits: Limits, advance: Advance = lambda done, total: None) -> Inspection:
    content, kind = document.content, document.kind
    if kind == "lattice":
        found = inspect_lattice(content, limits, advance)
    elif kind == "batch":
        found = inspect_batch(content, limits)
    elif kind == "capture":
        found = _inspect_capture(content, limits, advance)
    else:
        found = _inspect_tree(content, limits, advance)
    calls = tensors.calls_in(content)
    if isinstance(content, Inert) and calls and not found.facts["tensors"]:
        raise BadInput(f"it holds no data: {calls[0]}")
    found.problems[:0] = calls
    found.notes += [_CHECKPOINT] if kind == "checkpoint" else []
    form = {"kind": kind, "format": document.format, "gzipped": document.gzipped}
    found.facts = {**form, **found.facts, "classes": tensors.classes_in(content)}
    return found


def _inspect_tree(tree: Any, limits: Limits, advance: Advance) -> Inspection:
    found = Inspection({"tensors": [], "lattices": [], "batches": []})
    batch: Place | None = None

    def add(key: str, name: str, part: Inspection) -> None:
        found.facts[key].append({"name": name, **part.facts})
        found.problems += [dataclasses.replace(one, where=f"{name}, {one.where}") for one in part.problems]
        found.notes += [f"{name}: {note}" for note in part.notes]

    for place, node in walk(tree):
        if batch is not None and place[: len(batch)] == batch:
            continue
        if isinstance(node, SavedLattice):
            add("lattices", name_of(place), inspect_lattice(node, limits, advance))
        elif is_batch(node):
            batch = place
            add("batches", name_of(place), inspect_batch(node, limits))
        elif isinstance(node, (np.ndarray, Ragged)):
            array = node.values if isinstance(node, Ragged) else node
            found.facts["tensors"].append({"name": name_of(place), **tensors.describe(array)})
            found.problems += non_finite(array, name_of(place))
        elif isinstance(node, dict):
            found.problems += tensors.bad_neighbours(node, name_of((*place, "")) if place else "", limits)
    return found


def _inspect_capture(record: dict[str, Any], limits: Limits, advance: Advance) -> Inspection:
    """The data is the call's arguments, and the tensors in its objects, such as a model's weights."""
    if not isinstance(record[CAPTURE_KEY], int) or record[CAPTURE_KEY] > CAPTURE_FORMAT:
        raise BadInput(f"a capture, but not of format {CAPTURE_FORMAT}; upgrade the harness to read it")

    def entry(owner: Any, key: str, kind: type) -> Any:
        return owner[key] if isinstance(owner.get(key), kind) else kind()

    held = entry(entry(record, "objects", dict), "held", list)
    found = _inspect_tree({**entry(record, "call", dict), "objects": held}, limits, advance)
    notes = entry(record, "notes", dict)
    for item in (*found.facts["tensors"], *found.facts["lattices"]):  # stored on the CPU, wherever they were
        item["device"] = entry(entry(notes, f"/{item['name']}", dict), "device", str) or item["device"]
    trace = entry(record, "failure", str)
    versions = entry(entry(record, "environment", dict), "versions", dict)
    found.facts = {
        "function": entry(record, "function", str).lstrip(":"),
        "raised": Failure.of_exit(1, trace, expected=True).reason if trace else None,
        "versions": {key: value for key, value in versions.items() if isinstance(key, str) and isinstance(value, str)},
        "settings": {name_of(at): value for at, value in walk(record.get("settings")) if isinstance(value, (int, str))},
        **found.facts,
    }
    found.notes.append("replaying or reducing a capture runs the code that it names")
    return found
