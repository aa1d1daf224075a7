"""Reads a stack from a file: requirements, a lock, or whatever someone pasted."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from harness.common.errors import BadInput
from harness.common.packages import SPEECH_PACKAGES, canonical, matters
from harness.stacks.envinfo.dump import Dump
from harness.stacks.envinfo.reading import OWN_RESULTS, read_dump
from harness.stacks.spec import extended_name

WHOLE_UP_TO = 100
"""A requirements file or lock of this many packages was written for a purpose, and is taken whole."""


@dataclass(frozen=True)
class Pasted:
    name: str
    dump: Dump
    wanted: dict[str, str]
    """Each package to install, and its version or range, from the most important to the least."""
    packages: tuple[str, ...] = ()
    """The user's own additions."""

    @classmethod
    def read(cls, name: str, path: Path, *, whole_up_to: float = WHOLE_UP_TO) -> Pasted:
        dump = read_dump(path)
        if re.search(r"^\[stacks\.", dump.text, re.M):
            raise BadInput(f"stack {name!r} is not a Python interpreter; a matrix file goes in --matrix")
        # What only conda has would be a stranger's package on the index.
        wanted = {
            package: version
            for package, version in dump.packages.items()
            if package in SPEECH_PACKAGES or dump.facts[package].source != "conda list" or _by_pip(package, dump)
        }
        listed = _requirements(dump.text)
        wanted = {**wanted, **(listed or {})}
        is_list = listed is not None or any(claim.source in ("a lock", OWN_RESULTS) for claim in dump.facts.values())
        if not is_list or len(wanted) > whole_up_to:
            wanted = {package: version for package, version in wanted.items() if matters(package)}
        if not wanted:
            raise BadInput(f"stack {name!r} is neither a Python nor a file that gives versions of torch, Numba or k2")
        rank = {package: index for index, package in enumerate(SPEECH_PACKAGES)}
        return cls(name, dump, dict(sorted(wanted.items(), key=lambda item: rank.get(item[0], len(rank)))))

    def with_requirements(self, requirements: Sequence[str]) -> Pasted:
        name = extended_name(self.name, requirements)
        return dataclasses.replace(self, name=name, packages=(*self.packages, *requirements))


def _by_pip(package: str, dump: Dump) -> bool:
    return bool(re.search(rf"{re.escape(package)}[ =]+\S+?[ =]+pypi_0", dump.text))


def _requirements(text: str) -> dict[str, str] | None:
    """Read ranges and bare names, if the text is a requirements file. Options, URLs and paths are passed over."""
    ranges = {}
    for line in filter(None, (re.sub(r"(^|\s)(#|--hash).*|\\$", "", line).strip() for line in text.splitlines())):
        if line.startswith(("-", ".", "/")) or "://" in line:
            continue
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            return None
        if not re.fullmatch(r"===?[^,*]+", str(requirement.specifier)):
            ranges[canonical(requirement.name)] = str(requirement.specifier)
    # One word on a line is more often a stray word than a package.
    return ranges if any(map(matters, ranges)) or re.search(r"[=<>~]=|[<>]", text) else None
