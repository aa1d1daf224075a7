"""Holds and checks a stack as the user describes it: something to build, or an interpreter that exists."""

from __future__ import annotations

import dataclasses
import datetime
import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from harness.common.errors import BadInput
from harness.common.packages import SPEC_PACKAGES, canonical
from harness.common.redaction import redact, remember_command, remember_urls
from harness.common.system.cuda import cuda_of_tag, why_not_on
from harness.common.system.hardware import Gpu

LATEST, NIGHTLY = "latest", "nightly"
VERSION_KEYS = ("python", "cuda", "as_of", "channel", *SPEC_PACKAGES)


@dataclass(frozen=True)
class Spec:
    name: str
    python: str | None = None
    torch: str | None = None
    cuda: str | None = None
    numba: str | None = None
    k2: str | None = None
    packages: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    as_of: str | None = None
    keep_env: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    least_driver: str | None = None
    overrides: tuple[str, ...] = ()
    """Requirements that win over what other packages declare, as uv's ``--overrides`` do."""
    command: tuple[str, ...] = ()
    """In place of versions: the command that starts an existing Python."""
    channel: str | None = None
    """The conda channel that its Python and packages come from, or several with ``+`` between them."""

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.channel or "").split("+")))

    def __post_init__(self) -> None:
        remember_urls([*self.packages, *self.overrides, *self.find_links, *self.channels])
        remember_command(self.command)

    @classmethod
    def from_table(cls, name: str, table: Mapping[str, Any], folder: Path) -> Spec:
        """Read a matrix's table. Relative paths in it start at ``folder``."""
        types = {key: kind for key, kind in get_type_hints(cls).items() if key != "name"}
        check_keys(table, list(types))
        values: dict[str, Any] = {}
        for key, value in table.items():
            if types[key] == tuple[str, ...]:
                values[key] = typed(value, types[key], f'{key} must be a list of strings, such as {key} = ["..."]')
            else:
                values[key] = _scalar(key, value)
        for key in ("packages", "overrides"):
            values[key] = tuple(checked_requirement(text, folder) for text in values.get(key, ()))
        values["find_links"] = tuple(_absolute_link(link, folder) for link in values.get("find_links", ()))
        if "capabilities" in values:
            advice = 'capabilities takes the lowest and the highest, such as ["3.7", "8.9"]'
            for capability in typed(values["capabilities"], tuple[str, str], advice):
                _scalar("capabilities", capability)
        spec = cls(name, **values)
        if spec.command and (built := next((key for key in VERSION_KEYS if getattr(spec, key)), None)):
            raise BadInput(f"command starts an existing Python, so {built} does not go with it")
        if spec.cuda and not spec.torch:
            raise BadInput("cuda chooses a build of torch, so it needs torch too")
        return spec

    @classmethod
    def inline(cls, text: str) -> Spec:
        """Read ``python=3.10,torch=1.13.1``. A key that is not ours pins that package."""
        table: dict[str, Any] = {}
        pins = {}
        for item in filter(None, (part.strip() for part in text.split(","))):
            found = re.fullmatch(r"([\w.-]+)\s*==?\s*([\w.+*-]+)", item) or re.fullmatch(r"(channel)=(\S+)", item)
            if not found:
                raise BadInput(f"stack {text!r}: {item!r} is not NAME=VERSION; a range goes in --with")
            key, value = found[1].lower().replace("as-of", "as_of"), found[2]
            if key in table or key in pins:
                raise BadInput(f"stack {text!r} names {key} twice")
            if key in VERSION_KEYS:
                table[key] = value
            else:
                pins[key] = pin(key, value)
        try:
            return cls.from_table(text, {**table, "packages": list(pins.values())}, Path.cwd())
        except BadInput as error:
            raise BadInput(f"stack {text!r}: {error}") from None

    def why_not_on(self, gpu: Gpu, driver: str | None) -> str | None:
        """Say why the spec's CUDA builds cannot use this GPU, or return None if they can."""
        return why_not_on(self.cuda or "", gpu.capability, driver, reach=self.capabilities, least=self.least_driver)

    def with_requirements(self, requirements: Sequence[str]) -> Spec:
        """Add requirements. Each replaces whatever the stack said of the same package."""
        if not requirements:
            return self
        named = {requirement_name(text) for text in requirements} - {None}
        changes: dict[str, Any] = {key: None for key in SPEC_PACKAGES if key in named}
        if "torch" in named:
            changes["cuda"] = None
        kept = [text for text in self.packages if requirement_name(text) not in named]
        return dataclasses.replace(
            self, **changes, name=extended_name(self.name, requirements), packages=(*kept, *requirements)
        )


@dataclass(frozen=True)
class Interpreter:
    """An existing Python. It is never modified: what it lacks is installed beside it."""

    name: str
    python: Path
    packages: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    """The words that come before the Python in its command, such as a container's."""

    @classmethod
    def behind(cls, name: str, command: Sequence[str], packages: Sequence[str] = ()) -> Interpreter:
        if not Path(command[-1]).name.startswith(("python", "pypy")):
            raise BadInput(f"stack {name!r}: a command must end in its Python, as in `apptainer exec IMAGE python3`")
        return cls(name, Path(command[-1]).expanduser(), tuple(packages), tuple(command[:-1]))

    def with_requirements(self, requirements: Sequence[str]) -> Interpreter:
        name = extended_name(self.name, requirements)
        return dataclasses.replace(self, name=name, packages=(*self.packages, *requirements))


def _absolute_link(link: str, folder: Path) -> str:
    if "://" in link:
        return link
    return str((folder / Path(link).expanduser()).resolve())


def extended_name(name: str, requirements: Sequence[str]) -> str:
    return " + ".join([name, *map(redact, requirements)])


def pin(name: str, version: str) -> str:
    """Write a requirement for this version. Two numbers mean the newest release of that series."""
    if version == LATEST:
        return name
    if re.fullmatch(r"\d+\.\d+", version):
        return f"{name}=={version}.*"
    return f"{name}=={version}"


def requirement_name(text: str) -> str | None:
    """Give the package's name, or None for a checkout, whose name only a build would tell."""
    if text.endswith(".whl") and "@" not in text:
        return canonical(Path(text).name.partition("-")[0])
    try:
        return canonical(Requirement(text).name)
    except InvalidRequirement:
        return None


def names_of(requirements: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(requirement_name, requirements)))


def checked_requirement(text: str, folder: Path) -> str:
    """Check a requirement, and give it back in PEP 508 form or as the absolute path of a wheel or a checkout."""
    text = text.strip()
    if re.search(r"[\x00-\x1f]", text):
        raise BadInput(f"{text!r}: one requirement takes one line")
    if text.startswith((".", "/", "~")) or (text.endswith((".whl", ".tar.gz")) and "://" not in text):
        path = (folder / Path(text).expanduser()).resolve()
        if not path.exists():
            raise BadInput(f"{text}: no such file or folder")
        if "#" in str(path):
            raise BadInput(f"{path}: uv cannot install from a path with # in it")
        return str(path)
    try:
        Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"{text!r} is no requirement: {cause}. A path starts with ./ and a URL with NAME @") from None
    return text


def did_you_mean(word: str, options: Sequence[str]) -> str:
    """Give the end of a message about an unknown word: the nearest option, or else all of them."""
    if close := difflib.get_close_matches(word, options, 1):
        return f"; did you mean {close[0]!r}?"
    if options:
        return f"; choose from {', '.join(options)}"
    return ""


def check_keys(table: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in table:
        if key not in known:
            raise BadInput(f"unknown key {key!r}{did_you_mean(key, known)}")


def typed(value: object, kind: Any, advice: str) -> Any:
    """Convert a value from a file to this type, or else refuse it with the advice."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        raise BadInput(advice) from None


def _scalar(key: str, value: Any) -> str:
    if key == "as_of":
        try:
            return datetime.date.fromisoformat(str(value)).isoformat()
        except ValueError:
            raise BadInput(f"as_of must be a date, such as 2023-11-10, not {value!r}") from None
    value = typed(value, str, f"put the value of {key} in quotes: TOML reads a bare 3.10 as the number 3.1").strip()
    if key == "channel":
        if not re.fullmatch(r"[^\s+]+(\+[^\s+]+)*", value):
            raise BadInput(f"channel must be a name, a URL or a path, such as conda-forge, not {value!r}")
    elif key == "cuda":
        value = cuda_of_tag(value) or value
        if not re.fullmatch(r"cpu|\d+\.\d", value):
            raise BadInput(f"cuda must be 'cpu' or a version such as 11.7, not {value!r}")
    elif key == "python":
        if not re.fullmatch(r"3\.\d+(\.\d+)?", value) or Version(value) < Version("3.7"):
            raise BadInput(f"python must be 3.7 or newer, written as 3.10 or 3.10.13, not {value!r}")
    elif not ((key in SPEC_PACKAGES and value == LATEST) or (key, value) == ("torch", NIGHTLY)):
        try:
            Version(value)
        except InvalidVersion:
            raise BadInput(f"{key} must be a version, not {value!r}") from None
    return value
