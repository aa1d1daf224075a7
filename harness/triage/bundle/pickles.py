"""Changes the strings in a capture's pickled objects, opcode by opcode, without loading them."""

from __future__ import annotations

import pickle
import pickletools
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from harness.common.formats.opening import refusing_damage
from harness.triage.bundle.scrubbing import AUDIO_LOCATION_KEYS

_LITERALS = ("BINUNICODE", "SHORT_BINBYTES", "BINBYTES")
_STRUCTURAL = ("numpy", "torch", "_k2", "builtins getattr")


@dataclass
class _Item:
    """Stands for an item on the unpickler's stack: a literal, a class's name, or a container's literals."""

    place: int | None = None
    name: str = ""
    inside: tuple[int, ...] = ()


def rewrite(data: bytes, change: Callable[[Any, str, bool], Any]) -> bytes:
    """Replace each string or bytes by ``change(value, key, in_cut)``, where ``key`` is the one that it lies under."""
    with refusing_damage():
        codes = list(pickletools.genops(data))
        starts = [start for _, _, start in codes]
        pieces = [data[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
        values: dict[int, Any] = {}
        keys = dict(_keys_of_literals(codes, values))
    has_cuts = b"lhotse." in data
    for place, value in values.items():
        key = keys.get(place, "")
        # A literal that was fetched from the memo is written out, so that its other uses may differ.
        new = value
        if key is not None:
            new = "PATH" if key == "pathlib" else change(value, key, has_cuts and key in AUDIO_LOCATION_KEYS)
        opcode = pickle.BINUNICODE if isinstance(new, str) else pickle.BINBYTES
        raw = new.encode("utf-8", "surrogatepass") if isinstance(new, str) else new
        pieces[place] = opcode + struct.pack("<I", len(raw)) + raw
    return b"".join(pieces)


def _keys_of_literals(codes: list[Any], values: dict[int, Any]) -> Iterator[tuple[int, str | None]]:
    """Yield each literal's place and key, and fill ``values``. A key itself, or part of an array, has the key None."""
    stack: list[_Item] = []
    marks: list[int] = []
    memo: dict[int, _Item] = {}
    for place, (opcode, argument, _) in enumerate(codes):
        name = opcode.name
        if name.endswith("PUT"):
            memo[argument] = stack[-1]
        elif name in _LITERALS or (name.endswith("GET") and memo[argument].place is not None):
            values[place] = argument if name in _LITERALS else values[memo[argument].place or 0]
            stack.append(_Item(place, inside=(place,)))
        elif name.endswith("GET") or name == "GLOBAL":
            stack.append(_Item(name=argument if name == "GLOBAL" else memo[argument].name))
        elif name == "MARK":
            marks.append(len(stack))
        else:
            before = opcode.stack_before
            marked = pickletools.markobject in before
            start = marks.pop() - before.index(pickletools.markobject) if marked else len(stack) - len(before)
            taken, stack[start:] = stack[start:], []
            inside = tuple(found for item in taken for found in item.inside)
            owner = taken[0].name if taken else ""
            if name in ("SETITEM", "SETITEMS"):
                for key, value in zip(taken[1::2], taken[2::2], strict=True):
                    text = values[key.place] if key.place is not None else ""
                    yield from ((found, None) for found in key.inside)
                    yield from ((found, text if isinstance(text, str) else "") for found in value.inside)
                inside = ()
            elif name in ("REDUCE", "BUILD") and owner.startswith(("pathlib", *_STRUCTURAL)):
                yield from ((found, "pathlib" if owner.startswith("pathlib") else None) for found in inside)
                inside = ()
            stack += [_Item(name=owner, inside=inside) for _ in opcode.stack_after]


def modules_in(data: bytes) -> list[str]:
    with refusing_damage():
        return [str(argument).split()[0] for code, argument, _ in pickletools.genops(data) if code.name == "GLOBAL"]
