"""Compares two files leaf by leaf: lattices by meaning, floats within a tolerance, and all else exactly."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Iterator

import numpy as np

from harness.common.compare.budget import Budget
from harness.common.compare.fsa_equivalence import EXACT, Equivalence, Rules, compare_members
from harness.common.compare.fsa_equivalence.rules import score_errors
from harness.common.compare.tensors import compare_arrays, differences
from harness.common.formats.document import Document
from harness.common.formats.inert import Inert, is_inert_class
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.tree import Place, name_of, walk

Advance = Callable[[int, int], None]


def compare_documents(
    a: Document, b: Document, tolerance: float, advance: Advance
) -> Iterator[tuple[str, Equivalence]]:
    """Yield each place that is not proved equal, with its answer."""
    ours, theirs = dict(walk(a.content)), dict(walk(b.content))
    unlike: set[Place] = set()
    for place in {**ours, **theirs}:
        name = name_of(place)
        if place and place[:-1] in unlike:  # its parent has been reported
            unlike.add(place)
        elif place not in ours or place not in theirs:
            unlike.add(place)
            yield name, Equivalence(False, message=f"only in {'A' if place in ours else 'B'}")
        elif _kind(ours[place]) != _kind(theirs[place]):
            unlike.add(place)
            yield name, Equivalence(False, message=f"{_kind(ours[place])} in A and {_kind(theirs[place])} in B")
        elif isinstance(ours[place], SavedLattice):
            for member, found in _lattices(ours[place], theirs[place], tolerance, advance):
                yield ", ".join(filter(None, (name, member))), found
        else:
            fault = _leaves(ours[place], theirs[place], tolerance)
            if fault:
                yield name, Equivalence(False, message=fault)


def _kind(node: Any) -> str:
    if isinstance(node, Inert) or is_inert_class(node):
        return node.name
    names = {SavedLattice: "a lattice", np.ndarray: "a tensor", Ragged: "a ragged tensor", dict: "a dict"}
    return next((name for kind, name in names.items() if isinstance(node, kind)), f"a {type(node).__name__}")


def _lattices(
    a: SavedLattice, b: SavedLattice, tolerance: float, advance: Advance
) -> Iterator[tuple[str, Equivalence]]:
    if len(a.fsas) != len(b.fsas):
        yield "", Equivalence(False, message=f"{len(a.fsas)} FSAs in A and {len(b.fsas)} in B")
        return
    if a.keys and len(set(a.keys)) == len(a.keys) and set(a.keys) == set(b.keys):  # Kaldi's jobs end in any order
        places = {key: index for index, key in enumerate(b.keys)}
        b = b.members([places[key] for key in a.keys])
    elif a.keys and b.keys and list(a.keys) != list(b.keys):
        ours, theirs = next(pair for pair in zip(a.keys, b.keys) if pair[0] != pair[1])
        yield "", Equivalence(False, message=f"the keys differ: {ours!r:.80} in A where B has {theirs!r:.80}")
        return
    rules = Rules(Budget(tolerance, tolerance) if tolerance else EXACT)
    for index, found in compare_members(a.fsas, b.fsas, rules, advance):
        if found.path:
            tables = (a if found.path["in"] == "A" else b).symbols
            words = {
                key: [tables.get(name, {}).get(label, label) for label in found.path[key]]
                for key, name in (("labels", "labels"), ("outputs", "aux_labels"))
            }
            found = dataclasses.replace(found, path={**found.path, **words})
        if not (found.equal and found.proved):
            yield f"FSA {index}", found


def _apart(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    """Mark the elements that differ, each by its own size, so that a mask of -1e9 hides nothing."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    sizes = np.minimum(np.maximum(np.abs(a), np.abs(b))[np.isfinite(a) & np.isfinite(b)], 1)
    unit = float(sizes.mean()) if sizes.any() else 1.0
    with np.errstate(over="ignore"):
        return score_errors(a / unit, b / unit) > tolerance


def _leaves(a: Any, b: Any, tolerance: float) -> str | None:
    """Say how two leaves differ, if they do. The message takes B as what is expected."""
    if isinstance(a, Ragged):
        return _leaves(a.splits, b.splits, 0) or _leaves(a.values, b.values, tolerance)
    if isinstance(a, (float, np.ndarray)):
        a, b = np.asarray(a), np.asarray(b)
        if not {a.dtype.kind, b.dtype.kind} <= set("biufc"):
            return None if a.shape == b.shape and a.tolist() == b.tolist() else "the arrays differ"
        if a.dtype.kind == b.dtype.kind == "c":
            a, b = (np.stack([array.real, array.imag], -1) for array in (a, b))
        if tolerance and a.shape == b.shape and a.dtype.kind == b.dtype.kind == "f":
            return differences(a, b, _apart(a, b, tolerance)).fault
        return compare_arrays(a, b, None).fault
    if isinstance(a, (dict, list, tuple, Inert, type)) or a == b:  # a container's items are places of their own
        return None
    return f"{a!r:.200} in A and {b!r:.200} in B"
