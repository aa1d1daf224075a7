"""Names the tensors in a capture's objects, such as a model's weights, without loading the objects."""

from __future__ import annotations

from typing import Any, Mapping

from harness.common.formats.opening import refusing_damage
from harness.common.formats.torch_file import read_pickle
from harness.common.formats.tree import children, name_of, walk

_MODULE_PARTS = ("_modules", "_parameters", "_buffers")  # which a state_dict's names leave out


class _Held:
    def __init__(self, index: int) -> None:
        self.index = index


def held_by_name(record: Mapping[str, Any]) -> dict[str, Any]:
    """Give each tensor or FSA under a name such as ``args/0/encoder.norm.weight``: its argument, then its attribute."""
    if not record.get("objects"):
        return {}
    with refusing_damage():
        held, pickled = record["objects"]["held"], record["objects"].get("pickle")
        arguments = {
            node["harness_object"]: name_of(place)
            for place, node in walk(record.get("call"))
            if isinstance(node, dict) and "harness_object" in node
        }
        names: dict[int, str] = {}
        for place, node in _breadth_first(read_pickle(pickled.tobytes(), _Held) if pickled is not None else []):
            if isinstance(node, _Held):
                attribute = ".".join(part for part in name_of(place[1:]).split("/") if part not in _MODULE_PARTS)
                names.setdefault(node.index, f"{arguments.get(place[0], f'objects/{place[0]}')}/{attribute}")
        return {names.get(index, f"objects/{index}"): value for index, value in enumerate(held)}


def _breadth_first(objects: Any) -> list[tuple[Any, Any]]:
    """Visit each node once, by its shortest way. A model is deeper, and shares more, than ``walk`` allows."""
    found: list[tuple[Any, Any]] = [((), objects)]
    seen = {id(objects)}
    for place, node in found:
        for key, child in children(node):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(((*place, key), child))
    return found
