"""Tells which tool a file was written for, or that it is a paste, and reads it as a stack."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common._toml import tomllib
from harness.common.errors import BadInput
from harness.common.formats.text import read_text
from harness.common.redaction import redact, remember_urls
from harness.stacks.files import conda
from harness.stacks.files.contents import Contents, Table
from harness.stacks.files.locks import add_lock, add_pipfile_lock
from harness.stacks.files.pixi import add_pixi, add_pixi_lock
from harness.stacks.files.projects import add_project
from harness.stacks.files.requirements import add_lines, logical_lines, looks_like_requirements
from harness.stacks.pastes.paste import MAX_BYTES
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.pastes.reading import dump_of
from harness.stacks.spec import extended_name

NEAREST = "nearest:"
"""Before a file's name, accepts the nearest stack where the file's own cannot be had."""
_MOST_CHARACTERS = 20_000_000
_TOML_TABLE = re.compile(r"^\[(\[packages?\]\]|(project|workspace|build-system)\]|tool\.(poetry|pixi))", re.M)
_YAML_KEY = re.compile(r"^(dependencies|package|environments) *:", re.M)
_REQUIREMENTS_NAME = re.compile(r"(?i).*(requirements|constraints).*\.txt|.*\.in")
_NO_PASTE_NAME = re.compile(r".*\.(py|toml|ya?ml|cfg|ini|sh|nix|def|ipynb)|(Dockerfile|Makefile|Pipfile).*")


@dataclass(frozen=True)
class StackFile:
    name: str
    contents: Contents
    accepts_nearest: bool = False
    packages: tuple[str, ...] = ()
    """The user's own additions."""

    def with_requirements(self, requirements: Sequence[str]) -> StackFile:
        name = extended_name(self.name, requirements)
        return dataclasses.replace(self, name=name, packages=(*self.packages, *requirements))


def read_stack(name: str) -> StackFile | Pasted:
    """Read the file that a stack's name gives."""
    path = Path(name.removeprefix(NEAREST)).expanduser()
    text = read_text(path, MAX_BYTES)
    if not text.strip():
        raise BadInput(f"stack {name!r}: the file is empty")
    if re.search(r"^\[stacks\.", text, re.M):
        raise BadInput(f"stack {name!r} is not a Python interpreter; a matrix file goes in --matrix")
    if contents := read_contents(text, path):
        return StackFile(name, contents, name.startswith(NEAREST))
    if _NO_PASTE_NAME.fullmatch(path.name) or text.startswith("#!"):
        raise BadInput(f"stack {name!r} is in no format that we read; pass a lock, requirements, or a pip freeze")
    return Pasted.of(name, dump_of(text, path))


def read_contents(text: str, path: Path) -> Contents | None:
    """Read a file that was written for an installer. Give None for any other text."""
    if len(text) > _MOST_CHARACTERS:
        return None
    contents = Contents(path.resolve().parent)
    remember_urls(re.findall(r"\w+://[^\s\"']*@[^\s\"']+", text))
    try:
        _add(contents, re.sub(r"^ *```\w* *$", "", text, flags=re.M), path)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise BadInput(redact(f"{path} cannot be read: {cause}")) from None
    remember_urls([*contents.requirements, *contents.sources, *contents.from_indexes.values(), *contents.conda_files])
    if contents == Contents(contents.folder):
        return None
    return contents


def _add(contents: Contents, text: str, path: Path) -> None:
    if path.name in ("setup.py", "setup.cfg"):
        contents.options.append(str(path.resolve()))
    elif _TOML_TABLE.search(text):
        _add_toml(contents, tomllib.loads(text), text, path)
    elif re.match(r'\s*\{\s*"_meta"', text):
        add_pipfile_lock(contents, json.loads(text))
    elif _YAML_KEY.search(text) and (path.suffix in (".yml", ".yaml", ".lock") or _is_only_yaml(text)):
        _add_yaml(contents, text)
    elif re.search(f"^{conda.EXPLICIT}", text, re.M):
        conda.add_explicit(contents, logical_lines(text))
    elif conda.is_spec_list(text):
        conda.add_spec_list(contents, logical_lines(text))
    elif looks_like_requirements(text) or _REQUIREMENTS_NAME.fullmatch(path.name):
        add_lines(contents, logical_lines(text))


def _is_only_yaml(text: str) -> bool:
    """Tell an environment file under any name from a paste that quotes one."""
    return all(re.match(r"[ -]|\w+ *:", line) for line in text.splitlines() if line.partition("#")[0].strip())


def _add_toml(contents: Contents, document: Table, text: str, path: Path) -> None:
    if isinstance(document.get("package", document.get("packages")), list):
        add_lock(contents, document, text)
    elif "channels" in (document.get("workspace") or document.get("project", {})):
        add_pixi(contents, document)
    else:
        pixi = document.get("tool", {}).get("pixi")
        add_project(contents, document, path)
        if pixi:
            add_pixi(contents, pixi)
            contents.conda_specs += [f"python {allowed}" for allowed in contents.pythons] or ["python"]


def _add_yaml(contents: Contents, text: str) -> None:
    import yaml  # few commands need it

    try:
        document = yaml.load(text, yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    if "environments" in document:
        add_pixi_lock(contents, document)
    elif "package" in document:
        conda.add_conda_lock(contents, document)
    else:
        conda.add_environment(contents, document)
