"""Says what a file holds, and finds its bad data. It needs neither torch nor k2, and runs nothing from the file."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from harness.commands.inspect import tensors
from harness.commands.inspect.batches import inspect_batch
from harness.commands.inspect.findings import BadData, Inspection, Limits, non_finite
from harness.commands.inspect.lattices import Advance, inspect_lattice
from harness.commands.inspect.manifests import inspect_manifest
from harness.common.errors import BadInput
from harness.common.formats.document import TEXT_KINDS, Document, is_batch
from harness.common.formats.inert import Inert
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.tree import Place, name_of, walk
from harness.common.output import listed
from harness.readers.capture_objects import held_by_name
from harness.readers.captured_call import CapturedCall

__all__ = ["BadData", "Inspection", "Limits", "survey"]

_CHECKPOINT = "a checkpoint holds weights, and no failing input; look for the batch-<uuid>.pt beside it"


def survey(document: Document, limits: Limits, advance: Advance = lambda done, total: None) -> Inspection:
    """Inspect a whole file, whatever it holds."""
    content, kind = document.content, document.kind
    form = {"kind": kind, "format": document.format, "gzipped": document.gzipped}
    if kind in TEXT_KINDS:
        if kind == "manifest":
            found = inspect_manifest(content, limits)
        else:
            found = Inspection({"entries": len(content)})
        found.facts = {**form, **found.facts, "classes": []}
        return found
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
    if document.sample_rate:
        channels, samples = np.atleast_2d(content).shape
        found.facts.update(sample_rate=document.sample_rate, channels=channels, seconds=samples / document.sample_rate)
        if not samples:
            found.problems.append(BadData("length", "", "the audio has no samples"))
    if kind == "checkpoint":
        found.notes.append(_CHECKPOINT)
    if isinstance(content, Inert) and content.name.startswith("__torch__."):
        found.notes.append("a TorchScript model: its tensors were checked, and its code was not read")
    elif document.format.startswith("torch") and (refused := tensors.refused_as_weights(content)):
        why = "which is the default from torch 2.6"
        found.notes.append(f"torch.load will refuse it under weights_only=True, {why}: it holds {listed(refused, 5)}")
    found.facts = {**form, **found.facts, "classes": tensors.classes_in(content)}
    return found


def _inspect_tree(tree: object, limits: Limits, advance: Advance) -> Inspection:
    found = Inspection({"tensors": [], "lattices": [], "batches": []})
    batch: Place | None = None

    def add(key: str, name: str, part: Inspection) -> None:
        found.facts[key].append({"name": name, **part.facts})
        found.problems += [dataclasses.replace(bad, where=f"{name}, {bad.where}") for bad in part.problems]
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
            prefix = name_of((*place, "")) if place else ""
            found.problems += tensors.bad_neighbours(node, prefix, limits)
    return found


def _inspect_capture(record: dict[str, Any], limits: Limits, advance: Advance) -> Inspection:
    """Inspect the call's arguments, and the tensors in its objects, such as a model's weights."""
    capture = CapturedCall.of(record)
    found = _inspect_tree({**capture.call, **held_by_name(record)}, limits, advance)
    for item in (*found.facts["tensors"], *found.facts["lattices"]):  # stored on the CPU, wherever they were
        item["device"] = str(capture.notes.get(f"/{item['name']}", {}).get("device", item["device"]))
    found.facts = {
        "function": capture.function.lstrip(":"),
        "raised": capture.raised and capture.raised.reason,
        "versions": {name: version for name, version in capture.environment.versions.items() if version},
        "settings": {name_of(at): value for at, value in walk(capture.settings) if isinstance(value, (int, str))},
        **found.facts,
    }
    found.notes.append("replaying or reducing a capture runs the code that it names")
    return found
