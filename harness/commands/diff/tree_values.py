"""Takes a checkpoint, a JSON file or any other tree apart into the values that it holds."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from harness.commands.compare.transcripts import is_transcript
from harness.common.compare.sketch import lattice_totals, sketch_array
from harness.common.formats.document import Document
from harness.common.formats.lattice import Ragged
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.formats.torch_file import traits, type_name, with_traits
from harness.common.formats.tree import Place, converted, name_of, walk
from harness.common.records import recording
from harness.common.records.recording import Value

UNSET = "unset"
_WEIGHT_NORM = re.compile(r"parametrizations\.(\w+)\.original([01])$")


def usual_weight_name(name: str) -> str:
    """Give ``weight_g`` and ``weight_v`` their old names. Newer releases of torch have others, and load either."""
    return _WEIGHT_NORM.sub(lambda found: f"{found[1]}_{'gv'[int(found[2])]}", name)


def shrunk(array: np.ndarray) -> np.ndarray:
    """Give an empty array that carries this one's sketch."""
    if not array.ndim:
        return array
    return with_traits(np.empty(0), sketch=dataclasses.replace(sketch_array(array), dtype=type_name(array)))


class TreeReader:
    def __init__(self, blank: Value, plain: Callable[[str], str], document: Document) -> None:
        """``blank`` names the file, and is optional if that is a library's."""
        self._blank, self._plain, self._document = blank, plain, document
        self._is_checkpoint = document.kind == "checkpoint" or _is_optimizer_state(document.content)
        self._environments: set[Place] = set()
        """The dicts that describe the environment, as icefall's ``env_info`` does."""

    def values(self) -> Iterator[Value]:
        content = converted(self._document.content, _is_row, _Row)
        if self._is_checkpoint and not self._blank.is_optional:
            keys = sorted(usual_weight_name(str(key)) for key, item in content.items() if not _is_unset(item))
            yield dataclasses.replace(self._blank, part="its keys", text=keys, form=recording.TEXT)
        for place, node in walk(content):
            yield from self._values_of(place, node)
        if self._document.sample_rate:
            yield self._numbers(dataclasses.replace(self._blank, part="sample rate"), self._document.sample_rate)

    def _values_of(self, place: Place, node: Any) -> Iterator[Value]:
        # Inside a checkpoint are the states of optimizers and schedulers, to which releases add keys.
        is_bookkeeping = self._blank.is_optional or (self._is_checkpoint and len(place) > 1)
        value = dataclasses.replace(self._blank, part=usual_weight_name(name_of(place)), is_optional=is_bookkeeping)
        if isinstance(node, _Row):
            node = np.array(node.items)
            if node.dtype.kind in "if":
                yield self._numbers(value, node)
                return
        if isinstance(node, dict) and place and any(map(_names_a_version, node)):
            self._environments.add(place)
        elif isinstance(node, SavedLattice):
            for part, totals in lattice_totals(node.lattice):
                yield self._tensor(dataclasses.replace(value, part=f"{value.part} {part}".strip()), totals)
        elif isinstance(node, Ragged):
            yield self._tensor(value, np.concatenate([node.splits, node.values]))
        elif isinstance(node, np.ndarray) and node.dtype.kind not in "biufc":
            yield self._text(value, place, list(map(str, node.flat)))
        elif isinstance(node, np.ndarray) and (node.ndim or not self._is_checkpoint):
            yield self._tensor(value, node)
        elif isinstance(node, (float, np.ndarray)) or (type(node) is int and abs(node) < 2**63):
            yield self._numbers(value, node)
        elif _is_unset(node) and (is_bookkeeping or self._is_checkpoint):  # releases go from False to None
            yield self._text(dataclasses.replace(value, is_optional=True), place, [UNSET])
        elif node is None or isinstance(node, (str, int, bytes)):
            yield self._text(value, place, [str(node)])

    def _tensor(self, value: Value, array: np.ndarray) -> Value:
        form = recording.CHECKPOINTED if self._is_checkpoint else recording.TENSOR
        value = dataclasses.replace(value, form=form, is_optional=False)
        if sketch := traits(array).get("sketch"):
            return dataclasses.replace(value, sketch=sketch)
        sketch = dataclasses.replace(sketch_array(array), dtype=type_name(array))
        return dataclasses.replace(value, sketch=sketch, array=array)

    def _numbers(self, value: Value, numbers: Any) -> Value:
        array = np.asarray(numbers)
        return dataclasses.replace(value, form=recording.NUMBERS, sketch=sketch_array(array), array=array)

    def _text(self, value: Value, place: Place, lines: list[str]) -> Value:
        lines, form = list(map(self._plain, lines)), recording.TEXT
        if place and (_names_a_version(place[-1]) or (self._is_checkpoint and place[:-1] in self._environments)):
            form = recording.SETTING
        elif not self._is_checkpoint and any(" " in line for line in lines) and is_transcript(lines):
            form = recording.TRANSCRIPT
        return dataclasses.replace(value, text=lines, form=form)


@dataclasses.dataclass(frozen=True)
class _Row:
    """A list of numbers or of strings, which is one value."""

    items: list[Any]


def _is_row(node: object) -> bool:
    return isinstance(node, (list, tuple)) and set(map(type, node)) in ({int}, {float}, {int, float}, {str})


def _is_unset(node: object) -> bool:
    return node is None or node is False or (isinstance(node, (dict, list, tuple)) and not node)


def _names_a_version(key: object) -> bool:
    return bool(re.search(r"(?<![a-z])version(?![a-z])", str(key).lower()))


def _is_optimizer_state(content: object) -> bool:
    return isinstance(content, dict) and "param_groups" in content
