"""Holds what a file asks for, whichever tool it was written for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from harness.common.packages import numbers
from harness.stacks.uv.command import index_urls

Table = Mapping[str, Any]


@dataclass
class Contents:
    folder: Path
    """Where its relative paths start."""
    pythons: list[SpecifierSet] = field(default_factory=list)
    """It allows a Python in any of these ranges. Empty if it does not say."""
    requirements: list[str] = field(default_factory=list)
    """For pip: requirements, URLs and absolute paths."""
    from_indexes: dict[str, str] = field(default_factory=dict)
    """Further requirements, each with the index that it must come from."""
    constraints: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """uv's options that say where packages come from."""
    options: list[str] = field(default_factory=list)
    """uv's other arguments, such as ``--no-binary`` or a ``setup.py`` to read."""
    is_lock: bool = False
    """It lists every package, so none is added for another's sake."""
    channels: list[str] = field(default_factory=list)
    conda_specs: list[str] = field(default_factory=list)
    conda_files: dict[str, str | None] = field(default_factory=dict)
    """The URL of each locked conda package, with its hash."""
    is_for_pixi: bool = False
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def is_conda(self) -> bool:
        return bool(self.conda_specs or self.conda_files)

    def add(self, requirement: str, marker: str | None = None, index: str | None = None) -> None:
        """Add a requirement. The public index stands for the user's own, which may be its mirror."""
        if marker:
            parsed = Requirement(requirement)
            tests = [f"({test})" for test in (parsed.marker, marker) if test]
            parsed.marker = None
            requirement = f"{parsed} ; {' and '.join(tests)}"
        if index and not is_usual_index(index):
            self.from_indexes[requirement] = self.location(index)
        else:
            self.requirements.append(requirement)

    def add_indexes(self, indexes: Iterable[str]) -> None:
        """Let every package come from these indexes too."""
        self.sources += [f"--index={self.location(index)}" for index in indexes if not is_usual_index(index)]

    def location(self, text: str) -> str:
        """Give a URL as it is, and a path as a URL."""
        if "://" in text:
            return text
        return (self.folder / Path(text.removeprefix("file:")).expanduser()).resolve().as_uri()

    def url_in(self, table: Table) -> str | None:
        """Read where a package is, from the keys that uv, pixi, PDM and Pipenv share. Give None for a release."""
        if repository := table.get("git"):
            url = f"git+{repository.removeprefix('git+')}"
            commits = (table.get(key) for key in ("revision", "rev", "ref", "tag", "branch"))
            if commit := next(filter(None, commits), None):
                url += f"@{commit}"
        elif place := table.get("path") or table.get("url") or table.get("file"):
            url = self.location(place)
        else:
            return None
        if inner := table.get("subdirectory"):
            url += f"#subdirectory={inner}"
        return url


def is_usual_index(index: str) -> bool:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # importing it takes longer than most commands

    return index.rstrip("/") in {usual.rstrip("/") for usual in (PYPI_SIMPLE_ENDPOINT, *index_urls())}


def applies(requirement: Requirement, python: str) -> bool:
    """Evaluate a requirement's marker for this machine and that Python."""
    release = numbers(python)
    here = {"python_version": "{}.{}".format(*release), "python_full_version": "{}.{}.{}".format(*release, 0)}
    return not requirement.marker or requirement.marker.evaluate({**here, "extra": ""})
