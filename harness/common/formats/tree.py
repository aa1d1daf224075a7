"""Walks nested dicts, lists, tuples and records, and replaces parts of them."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterator, Tuple

from harness.common.errors import BadInput
from harness.common.formats.inert import Inert

# A few bytes of pickle can repeat a list within a list until no walk would end.
_FREE_REPEATS, _REPEATS_PER_ITEM = 50_000, 20
MAX_DEPTH = 60
TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH}"
Place = Tuple[Any, ...]
_RECORD_PARTS = ("arguments", "state", "entries", "elements")


class _Part(str):
    """A step into a record, which a place's name leaves out."""


def children(node: object) -> list[tuple[Any, Any]]:
    if isinstance(node, dict):
        return list(node.items())
    if isinstance(node, Inert):
        return [(_Part(part), getattr(node, part)) for part in _RECORD_PARTS]
    if isinstance(node, (list, tuple)):
        return list(enumerate(node))
    return []


def walk(tree: object) -> Iterator[tuple[Place, Any]]:
    """Yield every node with the keys that lead to it, parents first. A node within itself is not entered again."""
    pending: list[tuple[Place, Any, tuple[int, ...]]] = [((), tree, ())]
    entered, allowance = set(), _FREE_REPEATS
    while pending:
        place, node, above = pending.pop()
        if len(place) > MAX_DEPTH:
            raise BadInput(TOO_DEEP)
        if id(node) in above:
            continue
        yield place, node
        items = children(node)
        if items:
            if id(node) in entered:
                allowance -= len(items)
            else:
                allowance += len(items) * _REPEATS_PER_ITEM
            if allowance < 0:
                raise BadInput(f"it repeats its own parts more than the limit of {_REPEATS_PER_ITEM} times over")
            entered.add(id(node))
            inside = (*above, id(node))
            pending += [((*place, key), child, inside) for key, child in reversed(items)]


def breadth_first(tree: object) -> list[tuple[Place, Any]]:
    """List each node once, with its shortest path. A model is deeper, and shares more, than :func:`walk` allows."""
    found: list[tuple[Place, Any]] = [((), tree)]
    seen = {id(tree)}
    for place, node in found:
        for key, child in children(node):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(((*place, key), child))
    return found


def name_of(place: Place) -> str:
    return "/".join(str(key)[:80] for key in place if not isinstance(key, _Part))


def at(tree: Any, place: Place) -> Any:
    for key in place:
        tree = getattr(tree, key) if isinstance(tree, Inert) else tree[key]
    return tree


def replaced(tree: Any, place: Place, value: Any) -> Any:
    """Return a tree with ``value`` at ``place``, which shares all else with the old one."""
    if not place:
        return value
    key, child = place[0], replaced(at(tree, place[:1]), place[1:], value)
    if isinstance(tree, tuple):
        return (*tree[:key], child, *tree[key + 1 :])
    if isinstance(tree, Inert):
        record = Inert.__new__(type(tree))
        for part in (*_RECORD_PARTS, "called"):
            setattr(record, part, getattr(tree, part))
        setattr(record, key, child)
        return record
    changed = copy.copy(tree)
    changed[key] = child
    return changed


def converted(tree: Any, wanted: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Any:
    """Return a tree in which each outermost node that is ``wanted`` is converted."""
    outermost: list[Place] = []
    for place, node in walk(tree):
        if wanted(node) and not (outermost and place[: len(outermost[-1])] == outermost[-1]):
            outermost.append(place)
    for place in outermost:
        tree = replaced(tree, place, convert(at(tree, place)))
    return tree
