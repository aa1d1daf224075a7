"""The named stacks, and what ``--stack`` may mean."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.common.errors import BadInput
from harness.common.formats.text import read_toml
from harness.common.system.cuda import why_not_on
from harness.common.system.hardware import Gpu, Machine
from harness.stacks.axes import expand
from harness.stacks.pasted import Pasted
from harness.stacks.spec import Interpreter, Spec, did_you_mean

FORMAT = 1
BUILT_IN = Path(__file__).with_name("matrix.toml")


@dataclass(frozen=True)
class Matrix:
    stacks: dict[str, Spec]

    @classmethod
    def load(cls, path: Path | None = None) -> Matrix:
        """The built-in matrix, replaced or extended by the user's file."""
        if path is None:
            return cls(_read(BUILT_IN)[0])
        stacks, extend = _read(path)
        return cls({**cls.load().stacks, **stacks} if extend else stacks)

    def tagged(self, tag: str) -> list[Spec]:
        return [spec for spec in self.stacks.values() if tag in spec.tags]

    def select(self, names: Sequence[str], tags: Sequence[str], machine: Machine) -> list[str]:
        """What ``--stack`` and ``--tag`` ask for, or else the default."""
        known = list(dict.fromkeys(tag for spec in self.stacks.values() for tag in spec.tags))
        for tag in set(tags) - set(known):
            raise BadInput(f"no stack has the tag {tag!r}{did_you_mean(tag, known) if known else ''}")
        chosen = [*names, *(spec.name for tag in tags for spec in self.tagged(tag))]
        return list(dict.fromkeys(chosen or [spec.name for spec in self.default(machine)]))

    def default(self, machine: Machine) -> list[Spec]:
        """The stacks tagged ``default``, or all if none is, and a k2 that runs on each GPU."""
        chosen = self.tagged("default") or list(self.stacks.values())
        for gpu in machine.gpus:
            if not any(spec.k2 and _runs_on(spec, gpu, machine.driver) for spec in chosen):
                chosen += [spec for spec in self.tagged("newer-gpu") if _runs_on(spec, gpu, machine.driver)][:1]
        return chosen

    def find(self, text: str) -> Spec | Interpreter | Pasted:
        if text in self.stacks:
            spec = self.stacks[text]
            return Interpreter.behind(text, spec.command, spec.packages) if spec.command else spec
        if text == "current":
            return Interpreter(text, _current_python())
        path = Path(text).expanduser()
        if len(words := _words(text)) > 1 and not os.path.exists(path) and shutil.which(words[0]):
            return Interpreter.behind(text, words)
        if "=" in text and os.sep not in text and not os.path.isfile(path):
            return Spec.inline(text)
        if os.path.isdir(path) and (path / "bin" / "python").exists():
            path = path / "bin" / "python"
        if os.path.isfile(path) and _is_program(path):
            return Interpreter(text, path.absolute())  # not resolved: a venv's Python is a link
        if os.path.isdir(path):
            raise BadInput(f"stack {text!r} is not a Python interpreter, nor the folder of one")
        if os.path.exists(path):
            return Pasted.read(text, path)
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
    """By content too: on a Windows drive, every text file may be executed."""
    if not os.access(path, os.X_OK):
        return False
    with path.open("rb") as stream:
        return stream.read(4).startswith((b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))


def _current_python() -> Path:
    """The activated environment's, which under pipx, uvx or nox is not the one that runs us."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        python = Path(os.environ.get(variable) or os.devnull, "bin", "python")
        if os.path.isfile(python):
            return python
    return Path(sys.executable)


def _runs_on(spec: Spec, gpu: Gpu, driver: str | None) -> bool:
    return not why_not_on(spec.cuda or "", gpu.capability, driver, reach=spec.capabilities, least=spec.least_driver)


def _read(path: Path) -> tuple[dict[str, Spec], bool]:
    document = read_toml(path)
    try:
        return _parse(document, path.parent)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _parse(document: dict[str, Any], folder: Path) -> tuple[dict[str, Spec], bool]:
    keys = ["format", "extend", "stacks"]
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise BadInput(f"format {document['format']!r} is not {FORMAT}; a newer file needs a newer harness")
    for key in document.keys() - set(keys):
        raise BadInput(f"unknown key {key!r}{did_you_mean(key, keys)}")
    tables, extend = document.get("stacks"), document.get("extend", False)
    if not isinstance(extend, bool):
        raise BadInput("extend must be true or false")
    if not isinstance(tables, dict) or not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise BadInput('each stack is a table: [stacks."NAME"]')
    stacks = {}
    for name, table in tables.items():
        try:
            if any(isinstance(value, dict) and key != "axes" for key, value in table.items()):
                raise BadInput('a name with a dot needs quotes, as in [stacks."torch2.1"]')
            for own_name, own_table in expand(name, table).items():
                if own_name in stacks:
                    raise BadInput(f"two stacks are called {own_name!r}")
                stacks[own_name] = Spec.from_table(own_name, own_table, folder)
        except BadInput as error:
            raise BadInput(f"stack {name!r}: {error}") from None
    return stacks, extend
