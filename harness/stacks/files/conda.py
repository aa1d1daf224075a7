"""Reads conda's files: ``environment.yml``, an explicit export, a list of specs and ``conda-lock.yml``."""

from __future__ import annotations

import re
from collections.abc import Iterable

from harness.stacks.conda.channels import parsed_spec, subdir
from harness.stacks.conda.settings import CondaSettings
from harness.stacks.files.contents import Contents, Table
from harness.stacks.files.requirements import add_lines, logical_lines

EXPLICIT = "@EXPLICIT"
_SELECTOR = re.compile(r"sel\((\w+)\)")
_WITH_A_BUILD = re.compile(r"[\w.-]+=[\w.+!*]+=[\w.*]+")


def add_environment(contents: Contents, document: Table) -> None:
    named = list(document.get("channels") or ())
    contents.channels = [_channel(contents, channel) for channel in named if channel != "nodefaults"]
    if "nodefaults" not in named:
        contents.channels += CondaSettings.load().channels
    contents.variables = dict(document.get("variables") or {})
    for dependency in document["dependencies"]:
        if isinstance(dependency, str):
            add_spec(contents, dependency)
            continue
        for key, value in dependency.items():
            if key == "pip":
                add_lines(contents, logical_lines("\n".join(value or ())))
            elif not (selector := _SELECTOR.fullmatch(key)):
                raise ValueError(f"{key!r} is neither a package nor pip's section")
            elif selector[1] in ("linux", "unix"):
                add_spec(contents, value)
    if contents.requirements:
        add_spec(contents, "pip")
    if not contents.conda_specs:
        raise ValueError("it lists no package")


def _channel(contents: Contents, channel: str) -> str:
    if channel.startswith((".", "~")):
        return contents.location(channel)
    return channel


def add_spec(contents: Contents, spec: str) -> None:
    parsed_spec(spec)
    contents.conda_specs.append(spec)


def is_spec_list(text: str) -> bool:
    """Tell whether this is what ``conda list --export`` writes, and ``conda create --file`` reads."""
    lines = list(logical_lines(text))
    return bool(lines) and all(map(_WITH_A_BUILD.fullmatch, lines))


def add_spec_list(contents: Contents, lines: Iterable[str]) -> None:
    contents.channels, contents.is_lock = CondaSettings.load().channels, True
    for line in lines:
        name, version, build = line.split("=")
        if build == "pypi_0":
            contents.add(f"{name}=={version}")
        else:
            add_spec(contents, line)


def add_explicit(contents: Contents, lines: Iterable[str]) -> None:
    for line in lines:
        if line != EXPLICIT:
            url, _, digest = line.partition("#")
            add_file(contents, url, digest.removeprefix("sha256:"))


def add_file(contents: Contents, place: str, digest: str | None) -> None:
    if not re.search(r"/[\w-]+/[^/]+-[^/-]+-[^/-]+\.(conda|tar\.bz2)$", place):
        raise ValueError(f"{place!r} is no conda package")
    contents.conda_files[contents.location(place)] = digest or None


def add_conda_lock(contents: Contents, document: Table) -> None:
    """Take what ``conda-lock install`` does: the main and dev packages, for this platform."""
    contents.is_lock = True
    entries = [entry for entry in document["package"] if entry["platform"] == subdir()]
    if not entries:
        raise ValueError(f"it locks nothing for {subdir()}")
    for entry in entries:
        if entry.get("category", "main") not in ("main", "dev"):
            continue
        if entry["manager"] == "conda":
            add_file(contents, entry["url"], entry["hash"].get("sha256") or entry["hash"].get("md5"))
        elif source := entry.get("source"):
            contents.add(f"{entry['name']} @ {source['url']}")
        else:
            contents.add(f"{entry['name']}=={entry['version']}")
