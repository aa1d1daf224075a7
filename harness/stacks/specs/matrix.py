"""Reads a matrix of named stacks, and finds the stacks that ``--stack`` and ``--tag`` mean."""

from __future__ import annotations

import dataclasses
import itertools
import math
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from harness.common.errors import BadInput
from harness.common.formats.text import read_toml
from harness.common.system.hardware import Machine
from harness.stacks.files.reading import NEAREST, StackFile, read_stack
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.spec import VERSION_KEYS, Interpreter, Spec, check_keys, did_you_mean, pin, typed
from harness.stacks.specs.fit import has_wheels, why_unfit

FORMAT = 1
BUILT_IN = Path(__file__).with_name("matrix.toml")
MAX_STACKS = 1000
NO_GPU = "no-gpu"
"""The tag of the stacks that join the default on a machine with no GPU, if they can be installed."""
_NOT_EMPTY = Meta(min_length=1)
_Tables = Annotated[dict[str, dict[str, Any]], _NOT_EMPTY]
_Axes = dict[str, Annotated[list[str], _NOT_EMPTY]]
_Exclusions = list[Annotated[dict[str, Any], _NOT_EMPTY]]


@dataclasses.dataclass(frozen=True)
class Matrix:
    stacks: dict[str, Spec]

    @classmethod
    def load(cls, path: Path | None = None) -> Matrix:
        """Read the built-in matrix, replaced or extended by the user's file."""
        if path is None:
            return cls(_read(BUILT_IN)[0])
        stacks, extend = _read(path)
        if extend:
            stacks = {**cls.load().stacks, **stacks}
        return cls(stacks)

    def tagged(self, tag: str) -> list[Spec]:
        return [spec for spec in self.stacks.values() if tag in spec.tags]

    def select(self, names: Sequence[str], tags: Sequence[str], machine: Machine) -> list[str]:
        """Name the stacks that ``--stack`` and ``--tag`` ask for, or else the default."""
        known = list(dict.fromkeys(tag for spec in self.stacks.values() for tag in spec.tags))
        if unknown := [tag for tag in tags if tag not in known]:
            tag = unknown[0]
            raise BadInput(f"no stack has the tag {tag!r}{did_you_mean(tag, known)}")
        chosen = [*names, *(spec.name for tag in tags for spec in self.tagged(tag))]
        return list(dict.fromkeys(chosen or [spec.name for spec in self.default(machine)]))

    def default(self, machine: Machine) -> list[Spec]:
        """List the stacks tagged ``default``, or all if none is, except those that cannot work on this machine.

        With no GPU, those tagged ``no-gpu`` join them. On a GPU node, the first stack tagged ``newer-gpu`` that fits
        each GPU does. If no stack fits any GPU, the CPU is still worth testing.
        """

        def published(specs: list[Spec]) -> list[Spec]:
            return [spec for spec in specs if has_wheels(spec, machine.architecture)]

        tagged = self.tagged("default") or list(self.stacks.values())
        on_cpu = published(tagged) or tagged
        if not machine.gpus:
            return list(dict.fromkeys([*on_cpu, *published(self.tagged(NO_GPU))]))
        chosen = [spec for spec in published(tagged) if any(not why_unfit(spec, gpu, machine) for gpu in machine.gpus)]
        for gpu in machine.gpus:
            fitting = [spec for spec in published(self.tagged("newer-gpu")) if not why_unfit(spec, gpu, machine)]
            if not any(spec in chosen for spec in fitting):
                chosen += fitting[:1]
        return chosen or on_cpu

    def find(self, text: str) -> Spec | Interpreter | StackFile | Pasted:
        if text in self.stacks:
            spec = self.stacks[text]
            if spec.command:
                return Interpreter.behind(text, spec.command, spec.packages)
            return spec
        if text == "current":
            return Interpreter(text, _current_python())
        if text.startswith(NEAREST):
            return read_stack(text)
        path = Path(text).expanduser()
        if len(words := _words(text)) > 1 and not os.path.exists(path) and shutil.which(words[0]):
            return Interpreter.behind(text, words)
        if "=" in text and (os.sep not in text or "channel=" in text) and not os.path.isfile(path):
            return Spec.inline(text)
        if os.path.isdir(path) and (path / "bin" / "python").exists():
            path = path / "bin" / "python"
        if os.path.isfile(path) and _is_program(path):
            return Interpreter(text, path.absolute())  # not resolved: a venv's Python is a link
        if os.path.isdir(path):
            raise BadInput(f"stack {text!r} is not a Python interpreter, nor the folder of one")
        if os.path.exists(path):
            return read_stack(text)
        if len(words) > 1 and Path(words[-1]).name.startswith("python"):
            raise BadInput(f"stack {text!r}: command not found: {words[0]}")
        if os.sep in text:
            raise BadInput(f"stack {text!r}: no such file")
        if text.startswith("python") and (found := shutil.which(text)):
            return Interpreter(text, Path(found))
        raise BadInput(f"unknown stack {text!r}{did_you_mean(text, [*self.stacks, 'current'])}")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return [text]


def _is_program(path: Path) -> bool:
    """Tell a program by its content too: on a Windows drive, every text file may be executed."""
    if not os.access(path, os.X_OK):
        return False
    with path.open("rb") as stream:
        return stream.read(4).startswith((b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))


def _current_python() -> Path:
    """Find the activated environment's Python, which under pipx, uvx or nox is not the one that runs us."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        python = Path(os.environ.get(variable) or os.devnull, "bin", "python")
        if os.path.isfile(python):
            return python
    return Path(sys.executable)


def _read(path: Path) -> tuple[dict[str, Spec], bool]:
    document = read_toml(path)
    try:
        return _parse(document, path.parent)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _parse(document: dict[str, Any], folder: Path) -> tuple[dict[str, Spec], bool]:
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise BadInput(f"format {document['format']!r} is not {FORMAT}; a newer file needs a newer harness")
    check_keys(document, ["format", "extend", "stacks"])
    extend = typed(document.get("extend", False), bool, "extend must be true or false")
    tables = typed(document.get("stacks"), _Tables, 'each stack is a table: [stacks."NAME"]')
    stacks = {}
    for name, table in tables.items():
        try:
            if any(isinstance(value, dict) and key != "axes" for key, value in table.items()):
                raise BadInput('a name with a dot needs quotes, as in [stacks."torch2.1"]')
            for own_name, own_table in _expand(name, table).items():
                if own_name in stacks:
                    raise BadInput(f"two stacks are called {own_name!r}")
                stacks[own_name] = Spec.from_table(own_name, own_table, folder)
        except BadInput as error:
            raise BadInput(f"stack {name!r}: {error}") from None
    return stacks, extend


def _expand(name: str, table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Make a plain table of each combination of the table's ``axes`` that its ``exclude`` does not name."""
    if "axes" not in table:
        return {name: table}
    axes, exclude = _checked_axes(table.pop("axes"), table.pop("exclude", []))
    packages = typed(table.get("packages", []), list[str], "packages must be a list of strings")
    tables = {}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        if not any(rule.items() <= chosen.items() for rule in exclude):
            own = {key: value for key, value in chosen.items() if key in VERSION_KEYS}
            pins = [pin(key, value) for key, value in chosen.items() if key not in own]
            tables[_fill_name(name, chosen)] = {**table, **own, "packages": [*packages, *pins]}
    if not tables:
        raise BadInput("exclude leaves no stack")
    return tables


def _fill_name(template: str, chosen: dict[str, str]) -> str:
    """Put each axis in its ``{place}``, or at the end if the name has no place for it."""
    for key, value in chosen.items():
        place = f"{{{key}}}"
        if place in template:
            template = template.replace(place, value)
        else:
            template += f"-{key}{value}"
    return template


def _checked_axes(axes: Any, exclude: Any) -> tuple[_Axes, _Exclusions]:
    axes = typed(axes, _Axes, 'each axis is a list of quoted versions, as in axes.torch = ["2.0.1", "2.1.0"]')
    if math.prod(map(len, axes.values())) > MAX_STACKS:
        raise BadInput(f"its axes make more than the limit of {MAX_STACKS:,} stacks")
    advice = 'exclude is a list of tables, as in exclude = [{ torch = "2.0.1", cuda = "12.1" }]'
    for rule in typed(exclude, _Exclusions, advice):
        for key, value in rule.items():
            if key not in axes:
                raise BadInput(f"exclude names {key!r}, which is no axis{did_you_mean(key, list(axes))}")
            if value not in axes[key]:
                raise BadInput(f"exclude names {key} {value!r}, which is not on that axis")
    return axes, exclude
