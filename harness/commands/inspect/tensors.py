"""Describes loose tensors and the names in a pickle, and finds their bad data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.commands.inspect.findings import BadData, Limits, finite
from harness.common.formats.inert import Inert, is_inert_class
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.torch_file import traits, type_name
from harness.common.formats.tree import walk
from harness.common.output import counted

_LENGTHS = re.compile(r"(\w+?)_?(?:lens?|lengths?)")
_MEASURED = {"input": ("log_probs", "logits"), "frame": ("features",)}
_LABELS = re.compile(r"targets?|labels?|tokens|token_ids|ys?")
_PADDING_LABELS = (-1, -100)
# Ordinary data that pickle rebuilds with a call.
_HARMLESS_CALLS = re.compile(
    r"torch\._utils\._rebuild_\w+|torch\.(Size|device|serialization\._get_layout)"
    r"|torch\.jit\._pickle\.\w+|numpy\.dtype|numpy\._?core\.multiarray\.(scalar|_reconstruct)"
    r"|(__builtin__|builtins)\.(set|frozenset|complex|slice|range|xrange|bytes|bytearray)"
    r"|collections\.(defaultdict|Counter|deque)|pathlib(\._local)?\.\w*Path|datetime\.\w+|decimal\.Decimal"
)
_LOADS_AS_WEIGHTS = re.compile(
    r"torch\._(utils|tensor)\._rebuild_\w+|torch\.(Size|device|serialization\._get_layout|nn\.parameter\.Parameter)"
    r"|torch\.(cuda\.|storage\.)?\w*(Tensor|Storage)|torch\.(bool|(b?float|q?u?int|complex|bits)\w+|per_\w+|strided)"
    r"|(__builtin__|builtins)\.(set|complex|bytearray)|collections\.Counter|_codecs\.encode"
)


def describe(array: np.ndarray) -> dict[str, Any]:
    facts = {"shape": list(array.shape), "dtype": type_name(array), "device": traits(array).get("device", "cpu")}
    if array.dtype.kind not in "biuf" or not array.size:
        return {**facts, "min": None, "max": None}
    low, high = np.fmin.reduce(array, None), np.fmax.reduce(array, None)
    if array.dtype.kind == "f":
        return {**facts, "min": finite(low), "max": finite(high)}
    return {**facts, "min": int(low), "max": int(high)}


def _nodes(tree: object) -> Iterator[Any]:
    """Yield every node, with those in a lattice's symbol tables and other extras."""
    for _, node in walk(tree):
        if isinstance(node, SavedLattice):
            yield from _nodes(node.extras)
        else:
            yield node


def classes_in(tree: object) -> list[str]:
    return sorted({node.name for node in _nodes(tree) if isinstance(node, Inert) or is_inert_class(node)})


def refused_as_weights(tree: object) -> list[str]:
    """Name what ``torch.load`` refuses under ``weights_only=True``."""
    names = {name for name in classes_in(tree) if not _LOADS_AS_WEIGHTS.fullmatch(name)}
    for _, node in walk(tree):
        columns = [node]
        if isinstance(node, SavedLattice) and node.fsas:
            columns = list(node.fsas[0].attributes.values())
        if any(isinstance(column, Ragged) for column in columns):
            names.add("k2's ragged tensors")
        elif isinstance(node, np.ndarray) and traits(node).get("numpy"):
            names.add("NumPy's arrays")
    return sorted(names)


def calls_in(tree: object) -> list[BadData]:
    """Report what ``torch.load`` would call, beyond rebuilding ordinary data."""
    called = {node.name for node in _nodes(tree) if isinstance(node, Inert) and node.called}
    return [
        BadData("code", "", f"torch.load would call {name[:100]}; load this file only if you trust its author")
        for name in sorted(called)
        if not _HARMLESS_CALLS.fullmatch(name)
    ]


def bad_neighbours(entries: Mapping[Any, Any], prefix: str, limits: Limits) -> Iterator[BadData]:
    """Check lengths and labels, known by their usual names, against the tensors beside them."""
    arrays = {name: array for name, array in entries.items() if isinstance(name, str) and isinstance(array, np.ndarray)}
    integers = {name: array for name, array in arrays.items() if array.dtype.kind == "i" and array.size}
    for name, values in integers.items():
        if (stem := _LENGTHS.fullmatch(name)) and values.ndim == 1:
            for other in {stem[1], f"{stem[1]}s", *_MEASURED.get(stem[1], ())} & set(arrays):
                yield from _beyond(values, prefix + name, other, arrays[other].shape)
        elif _LABELS.fullmatch(name) and limits.vocab_size is not None:
            wrong = values[((values < 0) | (values >= limits.vocab_size)) & ~np.isin(values, _PADDING_LABELS)]
            if len(wrong):
                message = f"{counted(len(wrong), 'label')} outside the vocabulary; the first is {wrong[0]}"
                yield BadData("label", prefix + name, message)
    tokens, frames = integers.get("target_lengths"), integers.get("input_lengths")  # the names of torch's CTC
    if tokens is not None and frames is not None and tokens.shape == frames.shape == (frames.size,):
        for index in np.flatnonzero(tokens > frames).tolist():
            message = f"more tokens than frames in utterance {index}: {tokens[index]} and {frames[index]}"
            yield BadData("tokens", f"{prefix}target_lengths", message, index)


def _beyond(lengths: np.ndarray, where: str, other: str, shape: tuple[int, ...]) -> Iterator[BadData]:
    """Check lengths against a tensor of ``[batch, time, ...]``, ``[time, batch, ...]``, or all rows joined."""
    axes = [shape[1 - axis] for axis in (0, 1) if len(shape) > 1 and shape[axis] == len(lengths)]
    room = max(axes or shape or [0])
    for index in np.flatnonzero((lengths < 0) | (lengths > room)).tolist():
        message = f"length {lengths[index]} of utterance {index} lies beyond {other!r} of shape {shape}"
        yield BadData("length", where, message, index)
