"""Reads pip's requirements files, with the files that they include."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from harness.common.formats.text import read_text
from harness.stacks.files.contents import Contents, is_usual_index
from harness.stacks.spec import pin

_SHORT_OPTIONS = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}
_RESOLVER_OPTIONS = {
    "--no-binary": "--no-binary={}",
    "--only-binary": "--only-binary={}",
    "--pre": "--prerelease=allow",
    "--no-deps": "--no-deps",
}
_WITHOUT_EFFECT = ("--require-hashes", "--prefer-binary", "--use-feature", "--no-cache-dir", "--upgrade")
_SHAPED_LIKE_ONE = re.compile(r"--?[a-z]|[./~]\S|[\w+]+://|[\w.-]+ *(\[[\w,. -]*\])? *($|[=<>!~^@;(])")
_MOST_NESTED = 20


def logical_lines(text: str) -> Iterator[str]:
    """Yield the lines without their comments and hashes, and with ``${VARIABLES}`` filled in."""
    for line in re.sub(r"\\\n", " ", text).splitlines():
        line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
        if line:
            yield re.sub(r"\$\{([A-Z0-9_]+)\}", lambda found: os.environ.get(found[1], found[0]), line)


def looks_like_requirements(text: str) -> bool:
    """Tell a list of requirements, even one with a typo, from a paste, which has lines of prose or of a table."""
    lines = list(logical_lines(text))
    return all(map(_SHAPED_LIKE_ONE.match, lines)) and any(map(_is_for_pip, lines))


def _is_for_pip(line: str) -> bool:
    try:
        return bool(Requirement(line))
    except InvalidRequirement:
        return line.startswith(("-", ".", "/")) or "://" in line


def add_lines(
    contents: Contents, lines: Iterable[str], including: tuple[Path, ...] = (), *, as_constraints: bool = False
) -> None:
    """Add a file's lines. ``including`` are the files that led to them. Raises ValueError for a faulty line."""
    found = contents.constraints if as_constraints else contents.requirements
    for line in lines:
        option, value = _split_option(line)
        if option in ("--requirement", "--constraint"):
            _include(contents, value, including, as_constraints or option == "--constraint")
        elif python := re.fullmatch(r"(?i)python *== *([\d.]+)", line):  # as people add to a freeze
            contents.pythons.append(SpecifierSet(pin("", ".".join(python[1].split(".")[:2]))))
        elif option in ("", "--editable"):
            found.append(_requirement(contents, value))
        else:
            _add_option(contents, option, value)


def _split_option(line: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"(--[\w-]+|-\w)[ =]*(.*)", line)):
        return "", line
    return _SHORT_OPTIONS.get(found[1], found[1]), " ".join(shlex.split(found[2]))


def _include(contents: Contents, name: str, including: tuple[Path, ...], as_constraints: bool) -> None:
    if "://" in name:
        raise ValueError(f"it includes {name}; download that file, and include it by its path")
    path = (including[-1].parent if including else contents.folder) / name.removeprefix("file:")
    if len(including) > _MOST_NESTED:
        raise ValueError(f"{name} includes itself")
    add_lines(contents, logical_lines(read_text(path)), (*including, path), as_constraints=as_constraints)


def _add_option(contents: Contents, option: str, value: str) -> None:
    if option == "--extra-index-url":
        contents.add_indexes([value])
    elif option == "--index-url":
        if not is_usual_index(value):
            contents.sources.append(f"--default-index={contents.location(value)}")
    elif option == "--find-links":
        contents.sources.append(f"--find-links={contents.location(value)}")
    elif option == "--no-index":
        contents.sources.append(option)
    elif option == "--trusted-host":
        contents.sources.append(f"--allow-insecure-host={value}")
    elif option in _RESOLVER_OPTIONS:
        contents.options += [_RESOLVER_OPTIONS[option].format(name) for name in value.split(",")]
    elif option not in _WITHOUT_EFFECT:
        raise ValueError(f"{option} is no option of a requirements file")


def _requirement(contents: Contents, line: str) -> str:
    if re.match(r"[\w+]+://", line):
        if egg := re.search(r"[#&]egg=([\w.\[\],-]+)", line):
            return f"{egg[1]} @ {line.replace(egg[0] + '&', '#').replace(egg[0], '')}"
        return line
    if re.match(r"[./~]|[^@;]*(/|\.whl\b|\.tar\.gz\b|\.zip\b)", line):
        return _local(contents, line)
    try:
        requirement = Requirement(line)
    except InvalidRequirement as error:
        raise ValueError(f"{line!r} is no requirement: {str(error).splitlines()[0]}") from None
    if requirement.url:
        requirement.url = contents.location(requirement.url)
    return str(requirement)


def _local(contents: Contents, line: str) -> str:
    """Make a path absolute. pip looks in the working folder, which is usually the file's own."""
    name, *_ = re.split(r"\[|\s*;", line)
    places = [folder / Path(name).expanduser() for folder in (contents.folder, Path.cwd())]
    path = next(filter(Path.exists, places), places[0]).resolve()
    if rest := line.removeprefix(name):
        return path.as_uri() + rest.replace(";", " ;")
    return str(path)
