"""Compares two files leaf by leaf: lattices by meaning, floats within a tolerance, and all else exactly."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any
from unicodedata import normalize

import numpy as np

from harness.commands.compare.arrays import compare_floats
from harness.common.compare.budget import Budget
from harness.common.compare.fsa_equivalence import EXACT, ComparisonRules, Equivalence, compare_members
from harness.common.compare.tensors import compare_arrays
from harness.common.formats.document import Document
from harness.common.formats.inert import Inert, is_inert_class
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.torch_file import type_name
from harness.common.formats.tree import Place, name_of, walk
from harness.common.output import listed
from harness.readers.capture_objects import held_by_name

Advance = Callable[[int, int], None]
_TROPICAL_HINT = "The best paths that were compared agree, as after k2.determinize: try --semiring tropical"


def compare_documents(
    a: Document, b: Document, tolerance: float, advance: Advance, *, tropical: bool = False
) -> Iterator[tuple[str, Equivalence]]:
    """Yield each place that is not proved equal, with its answer."""
    ours, theirs = _nodes(a), _nodes(b)
    budget = Budget(tolerance, tolerance) if tolerance else EXACT
    rules = ComparisonRules(budget, tropical=tropical)
    unlike: set[Place] = set()
    for place in {**ours, **theirs}:
        name = name_of(place)
        if place and place[:-1] in unlike:  # its parent has been reported
            unlike.add(place)
        elif place not in theirs:
            unlike.add(place)
            yield name, Equivalence(False, message="only in A")
        elif place not in ours:
            unlike.add(place)
            yield name, Equivalence(False, message="only in B")
        elif _kind(ours[place]) != _kind(theirs[place]):
            unlike.add(place)
            yield name, Equivalence(False, message=f"{_kind(ours[place])} in A and {_kind(theirs[place])} in B")
        elif isinstance(ours[place], SavedLattice):
            for member, found in _lattices(ours[place], theirs[place], rules, advance):
                yield ", ".join(filter(None, (name, member))), found
        else:
            difference = _leaves(ours[place], theirs[place], tolerance)
            if difference:
                yield name, difference


def _nodes(document: Document) -> dict[Place, Any]:
    content = document.content
    if document.kind == "capture":  # where and when it was saved is no part of the call
        content = {"function": content.get("function"), **content.get("call", {}), **held_by_name(content)}
    return dict(walk(content))


def left_out(a: Document, b: Document) -> list[str]:
    """List what the files hold and :func:`compare_documents` does not look at."""
    ours, theirs = _nodes(a), _nodes(b)
    attributes: set[str] = set()
    types = set()
    for place in ours.keys() & theirs.keys():
        pair = ours[place], theirs[place]
        if all(isinstance(node, SavedLattice) for node in pair):
            attributes.update(str(name) for node in pair for name in (*node.attribute_names, *node.extras))
        elif all(isinstance(node, np.ndarray) and node.dtype.kind == "f" for node in pair):
            types.add((type_name(pair[0]), type_name(pair[1])))
    attributes.discard("aux_labels")
    found = []
    if attributes:
        found.append(f"the lattices' {listed(sorted(attributes), 8)}")
    found += [f"types of floats: {in_a} in A and {in_b} in B" for in_a, in_b in sorted(types) if in_a != in_b]
    if "capture" in (a.kind, b.kind):
        found.append("a capture's environment, failure and settings, and all but the tensors in its objects")
    return found


def _kind(node: Any) -> str:
    if isinstance(node, Inert) or is_inert_class(node):
        return node.name
    if type(node) in (int, float):  # JSON writes 1.0 as 1
        return "a number"
    names = {SavedLattice: "a lattice", np.ndarray: "a tensor", Ragged: "a ragged tensor", dict: "a dict"}
    return next((name for kind, name in names.items() if isinstance(node, kind)), f"a {type(node).__name__}")


def _lattices(
    a: SavedLattice, b: SavedLattice, rules: ComparisonRules, advance: Advance
) -> Iterator[tuple[str, Equivalence]]:
    if len(a.fsas) != len(b.fsas):
        yield "", Equivalence(False, message=f"{len(a.fsas)} FSAs in A and {len(b.fsas)} in B")
        return
    if a.keys and len(set(a.keys)) == len(a.keys) and set(a.keys) == set(b.keys):  # Kaldi's jobs end in any order
        places = {key: index for index, key in enumerate(b.keys)}
        b = b.members([places[key] for key in a.keys])
    elif a.keys and b.keys and list(a.keys) != list(b.keys):
        ours, theirs = next(pair for pair in zip(a.keys, b.keys, strict=False) if pair[0] != pair[1])
        yield "", Equivalence(False, message=f"the keys differ: {ours!r:.80} in A where B has {theirs!r:.80}")
        return
    a, b = _in_one_form(a, b)
    try_tropical = not rules.tropical
    for index, found in compare_members(a.fsas, b.fsas, rules, advance):
        if try_tropical and not found.equal:
            ((_, best),) = compare_members([a.fsas[index]], [b.fsas[index]], dataclasses.replace(rules, tropical=True))
            try_tropical = best.equal  # once one member differs either way, the hint would not help
            if best.equal:
                found = dataclasses.replace(found, message=f"{found.message}. {_TROPICAL_HINT}")
        if found.path:
            tables = a.symbols if found.path["in"] == "A" else b.symbols
            words = {
                key: [tables.get(name, {}).get(label, label) for label in found.path[key]]
                for key, name in (("labels", "labels"), ("outputs", "aux_labels"))
            }
            found = dataclasses.replace(found, path={**found.path, **words})
        if not (found.equal and found.proved):
            yield f"FSA {index}", found


def _in_one_form(a: SavedLattice, b: SavedLattice) -> tuple[SavedLattice, SavedLattice]:
    """Make two transducers of a pair in which only one has outputs."""
    if ("aux_labels" in a.attribute_names) == ("aux_labels" in b.attribute_names):
        return a, b
    if a.keys and b.keys:
        return _words_to_transition_ids(a), _words_to_transition_ids(b)
    return _as_transducer(a), _as_transducer(b)


def _as_transducer(saved: SavedLattice) -> SavedLattice:
    """Make an acceptor write what it reads."""
    if "aux_labels" in saved.attribute_names:
        return saved
    fsas = [dataclasses.replace(fsa, attributes={"aux_labels": fsa.labels}) for fsa in saved.fsas]
    words = saved.symbols.get("labels", {})
    return dataclasses.replace(saved.with_fsas(fsas), symbols={"labels": words, "aux_labels": words})


def _words_to_transition_ids(saved: SavedLattice) -> SavedLattice:
    """Make either form of a Kaldi lattice read words and write transition ids."""
    if "alignment" in saved.attribute_names:
        fsas = [dataclasses.replace(fsa, attributes={"aux_labels": fsa.attributes["alignment"]}) for fsa in saved.fsas]
        return saved.with_fsas(fsas)
    fsas = [
        dataclasses.replace(fsa, labels=np.asarray(fsa.attributes["aux_labels"]), attributes={"aux_labels": fsa.labels})
        for fsa in saved.fsas
    ]
    return dataclasses.replace(saved.with_fsas(fsas), symbols={"labels": saved.symbols.get("aux_labels", {})})


def _leaves(a: Any, b: Any, tolerance: float) -> Equivalence | None:
    """Say how two leaves differ, if they do. The message takes B as what is expected."""
    if isinstance(a, Ragged):
        return _leaves(a.splits, b.splits, 0) or _leaves(a.values, b.values, tolerance)
    if {type(a), type(b)} == {int, float}:
        a, b = float(a), float(b)
    if isinstance(a, (float, np.ndarray)):
        a, b = np.asarray(a), np.asarray(b)
        if a.dtype.kind == b.dtype.kind == "c":
            a, b = (np.stack([array.real, array.imag], -1) for array in (a, b))
        if tolerance and a.shape == b.shape and a.dtype.kind == b.dtype.kind == "f":
            return compare_floats(a, b, tolerance)
        if {a.dtype.kind, b.dtype.kind} <= set("biufc"):
            fault = compare_arrays(a, b, None).fault
        elif a.shape == b.shape and a.tolist() == b.tolist():
            fault = None
        else:
            fault = "the arrays differ"
    elif isinstance(a, (dict, list, tuple, Inert, type)) or _composed(a) == _composed(b):
        fault = None
    else:
        fault = f"{a!r:.200} in A and {b!r:.200} in B"
    if fault:
        return Equivalence(False, message=fault)
    return None


def _composed(value: Any) -> Any:
    """Write each accent of a text as one character with its letter, as some systems do not."""
    if isinstance(value, str):
        return normalize("NFC", value)
    return value
