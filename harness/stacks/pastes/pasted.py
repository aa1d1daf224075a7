"""Holds the stack that a paste describes, which is rebuilt as nearly as it can be."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from harness.common.errors import BadInput
from harness.common.packages import BENEATH, SPEECH_PACKAGES, canonical, conda_name, matters
from harness.stacks.pastes.claims import Claim, Trust
from harness.stacks.pastes.dump import Dump
from harness.stacks.pastes.names import FAMILIAR
from harness.stacks.spec import extended_name

MOST_PASTED = 300
"""A paste that lists more is of a whole machine, such as a hosted notebook's, and would take tens of gigabytes."""
ONLY_CONDA = "conda's own"
_TOO_MANY = f"unrelated, in a paste of more than {MOST_PASTED}"
_CONDA_ROW = re.compile(
    r"^(?:\[conda\])?[ -]*(?P<name>[\w.-]+)(?:=| +)(?P<version>\d[\w.+!]*)(?:=| +)(?P<build>\w[\w.]*)"
    r"(?: +(?P<channel>\S+))? *$",
    re.M,
)
_BY_PIP = "pypi_0"


@dataclass(frozen=True)
class Pasted:
    name: str
    dump: Dump
    wanted: dict[str, str]
    """Each package to take from the index, and its version or range, from the most important to the least."""
    packages: tuple[str, ...] = ()
    """The user's own additions."""
    extras: dict[str, str] = field(default_factory=dict)
    """As a requirement writes them, in brackets."""
    pythons: tuple[SpecifierSet, ...] = ()
    """The ranges of Python that it allows. Empty if it does not say."""
    left_out: dict[str, str] = field(default_factory=dict)
    """What it lists and is not to be installed, each with the reason."""
    from_conda: frozenset[str] = frozenset()
    """The packages that were conda's, in a paste that lists too few of those to rebuild them."""
    conda_specs: tuple[str, ...] = ()
    """The packages to take from conda's channels, if it lists a whole conda environment."""
    conda_channels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, dump: Dump) -> Pasted:
        """Take every package that a paste lists, and those that its errors pass through."""
        rows = [row for row in _CONDA_ROW.finditer(dump.text) if row["build"] != _BY_PIP]
        if any(row["name"] == "python" for row in rows):
            return cls._of_conda_list(name, dump, rows)
        # A few of conda's rows, as torch's collect_env prints. On the index, such a name may be a stranger's.
        from_conda = frozenset(package for package in dump.packages if dump.facts[package].source == "conda list")
        from_conda -= set(_installed_by_pip(dump))
        left_out = dict.fromkeys(sorted(from_conda - {*FAMILIAR}), ONLY_CONDA)
        wanted = {**dict.fromkeys(dump.involved, ""), **dump.packages}
        if len(wanted) > MOST_PASTED:
            left_out |= {package: _TOO_MANY for package in wanted if not (matters(package) or package in dump.involved)}
        wanted = {package: version for package, version in wanted.items() if package not in left_out}
        if not wanted:
            raise BadInput(f"stack {name!r} is neither a Python nor a file that gives versions of packages")
        return cls(name, dump, _ranked(wanted, dump), left_out=left_out, from_conda=from_conda)

    @classmethod
    def _of_conda_list(cls, name: str, dump: Dump, rows: list[re.Match[str]]) -> Pasted:
        specs = {row["name"]: "{name} =={version} {build}".format(**row.groupdict()) for row in reversed(rows)}
        wanted = _installed_by_pip(dump)
        channels = tuple(dict.fromkeys(row["channel"] for row in rows if row["channel"]))
        return cls(name, dump, _ranked(wanted, dump), conda_specs=tuple(specs.values())[::-1], conda_channels=channels)

    @classmethod
    def of_requirements(cls, name: str, requirements: Sequence[Requirement], conda_specs: Sequence[str] = ()) -> Pasted:
        ranges: dict[str, SpecifierSet] = {}
        extras = {}
        for requirement in requirements:
            package = canonical(requirement.name)
            ranges[package] = ranges.get(package, SpecifierSet()) & requirement.specifier
            if requirement.extras:
                extras[package] = f"[{','.join(sorted(requirement.extras))}]"
        wanted = {package: _version_or_range(allowed) for package, allowed in ranges.items()}
        exact = {package: version for package, version in wanted.items() if version[:1].isdigit()}
        dump = Dump.of(Claim(package, version, "the file", Trust.LISTED) for package, version in exact.items())
        return cls(name, dump, _ranked(wanted, dump), extras=extras, conda_specs=tuple(conda_specs))

    @classmethod
    def of_versions(cls, name: str, versions: Mapping[str, str]) -> Pasted:
        """Take an environment's versions, with Python's. That of a conda package is ``VERSION=BUILD``."""
        conda = {package: text.replace("=", " ") for package, text in versions.items() if "=" in text}
        specs = [f"{conda_name(package.removesuffix(BENEATH))} =={text}" for package, text in conda.items()]
        if specs:
            specs.append(f"python =={versions['python']}")
        claims = (Claim(package, versions[package], name, Trust.LISTED) for package in versions if package not in conda)
        dump = Dump.of(claims)
        return cls(name, dump, _ranked(dump.packages, dump), conda_specs=tuple(specs))

    def with_requirements(self, requirements: Sequence[str]) -> Pasted:
        name = extended_name(self.name, requirements)
        return dataclasses.replace(self, name=name, packages=(*self.packages, *requirements))


def _installed_by_pip(dump: Dump) -> dict[str, str]:
    rows = re.findall(rf"([\w.-]+)[ =]+(\d[\w.+!]*)[ =]+{_BY_PIP}", dump.text)
    return {canonical(package): version for package, version in rows}


def _version_or_range(allowed: SpecifierSet) -> str:
    pins = [part.version for part in allowed if part.operator in ("==", "===") and "*" not in part.version]
    return max(pins, default=str(allowed))


def _ranked(wanted: Mapping[str, str], dump: Dump) -> dict[str, str]:
    order = [*SPEECH_PACKAGES, *dump.involved, *wanted]
    return {package: wanted[package] for package in order if package in wanted}
