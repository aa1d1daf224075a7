"""Gives the modules and files of a run the names that they have in the reference, where these have changed."""

from __future__ import annotations

import collections
import dataclasses
import difflib
import os
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeVar

from harness.commands.diff.recordings import Recording
from harness.commands.diff.tree_values import usual_weight_name
from harness.common.records import recording
from harness.common.records.recording import Value

_Module = tuple[str, str, str]
"""Its process, its model's class and its path."""
_Name = TypeVar("_Name")


def with_usual_names(value: Value) -> Value:
    """Name a weight under weight normalisation as older releases of torch do."""
    if "parametrizations." not in value.module:
        return value
    module, _, part = usual_weight_name(f"{value.module}.{value.part}").rpartition(".")
    return dataclasses.replace(value, module=module, part=part)


def paired(reference: Recording, other: Recording) -> Recording:
    """Pair what only one of them has: modules by their shapes and their order, and files by the form of their names."""
    modules = dict(_aligned(_structures(reference), _structures(other)))
    files: dict[str, str] = {}
    for form in (_without_numbers, _suffix):
        ours = {name: form(name) for name in _files(reference) if name not in files.values()}
        files.update(_aligned(ours, {name: form(name) for name in _files(other) if name not in files}))
    if not (modules or files):
        return other
    values = []
    for value in other.values:
        if value.role == recording.FILE and value.owner in files:
            value = dataclasses.replace(value, owner=files[value.owner])
        elif name := modules.get((value.process, value.owner, value.module)):
            caller = value.caller
            if caller and (renamed := modules.get((value.process, value.owner, caller))):
                caller = renamed[2]
            value = dataclasses.replace(value, process=name[0], owner=name[1], module=name[2], caller=caller)
        values.append(value)
    renamed_modules = {theirs[1:]: ours[1:] for theirs, ours in modules.items() if theirs[1:] != ours[1:]}
    return dataclasses.replace(other, values=values, renamed=renamed_modules)


def _aligned(ours: Mapping[_Name, Hashable], theirs: Mapping[_Name, Hashable]) -> Iterator[tuple[_Name, _Name]]:
    """Pair the names that only one side has, in order, by what they map to. Yield each of theirs with ours."""
    only_ours, only_theirs = (
        [name for name in ours if name not in theirs],
        [name for name in theirs if name not in ours],
    )
    matcher = difflib.SequenceMatcher(None, list(map(ours.get, only_ours)), list(map(theirs.get, only_theirs)), False)
    for start, their_start, size in matcher.get_matching_blocks():
        yield from zip(only_theirs[their_start : their_start + size], only_ours[start : start + size], strict=True)


def _structures(run: Recording) -> dict[_Module, Hashable]:
    """Describe each module by its weights, whether another calls it, and the size of its first output."""
    weights = collections.defaultdict(set)
    outputs: dict[_Module, tuple[int, bool]] = {}
    for value in run.values:
        name = value.process, value.owner, value.module
        if value.sketch and value.role in (recording.WEIGHT, recording.BUFFER):
            weights[name].add((value.part, value.sketch.shape))
        elif value.sketch and value.role in (recording.OUTPUT, recording.LATTICE):
            outputs.setdefault(name, (value.sketch.size, value.caller is None))
    structures: dict[_Module, Hashable] = {}
    for name in (*outputs, *weights):
        if weights.get(name):  # inside a compiled module, they are all that shows
            structures[name] = frozenset(weights[name])
        else:
            structures[name] = outputs[name], name[1].startswith("k2.") and name[1]
    return structures


def _files(run: Recording) -> dict[str, None]:
    return {value.owner: None for value in run.values if value.role == recording.FILE}


def _without_numbers(name: str) -> str:
    return re.sub(r"[^\W_]*\d[^\W_]*", "#", name)


def _suffix(name: str) -> str:
    return _without_numbers(os.path.splitext(name)[1] or name)
