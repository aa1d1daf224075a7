"""Which packages matter to a stack, and how their names and versions are compared."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Mapping

SPEC_PACKAGES = ("torch", "numba", "k2")
"""A stack's spec has a key for each of these."""
CORE_PACKAGES = ("torch", "k2", "numba", "numpy")
IMPORTED_PACKAGES = ("numpy", "torch", "numba", "k2", "torchaudio")
"""Every run first imports these, in this order."""
HEADLINE = ("python", "torch", "cuda", "numba", "k2", "numpy")
"""The versions that describe a stack in one line. ``cuda`` is the CUDA that torch was built for."""
SPEECH_PACKAGES = (
    *CORE_PACKAGES,
    *("llvmlite", "numba-cuda", "torchaudio", "torchcodec", "pytorch-lightning", "lightning", "lightning-utilities"),
    *("torchmetrics", "lhotse", "soundfile", "librosa", "resampy", "scipy", "kaldifeat", "kaldialign", "lilcom"),
    *("sentencepiece", "triton", "pynvjitlink-cu12", "setuptools"),
)
"""All that matter to a stack, from the most important to the least."""

BENEATH = " (conda)"
"""Follows the name of a conda package where the environment has another package of that name."""
_CONDA_NAMES = {"torch": "pytorch", "soundfile": "pysoundfile"}


def canonical(name: str) -> str:
    """Normalise a distribution's name, as an index does."""
    return re.sub(r"[-_. ]+", "-", name).lower()


def conda_name(package: str) -> str:
    """Give conda's name for a distribution. conda tells ``-`` from ``_``, so any other name stays as it is."""
    return _CONDA_NAMES.get(package.lower(), package.lower())


def distribution_name(conda_package: str) -> str:
    """Give the distribution that a conda package of Python code usually holds, such as ``torch`` for ``pytorch``."""
    renamed = {theirs: ours for ours, theirs in _CONDA_NAMES.items()}
    return renamed.get(conda_package, canonical(conda_package))


def names_here(builds: Mapping[str, str]) -> dict[str, str]:
    """Give each conda package of an environment a name of its own: its distribution's, if its build is for Python.

    conda has pairs such as typing_extensions and typing-extensions, of which one only requires the other.
    """
    names: dict[str, str] = {}
    for package in sorted(builds, key=lambda package: ("py" not in builds[package], package)):
        name = package
        if "py" in builds[package] or package in _CONDA_NAMES.values():
            name = distribution_name(package)
        if name in names.values():
            name = package + BENEATH
        names[package] = name
    return names


def is_cuda_library(package: str) -> bool:
    return package.startswith(("cuda-", "nvidia-"))


def matters(package: str) -> bool:
    return package in SPEECH_PACKAGES or is_cuda_library(package)


def importance(name: str) -> tuple[int, str]:
    """Give the key that sorts the headline versions first, then the speech packages, then the rest by name."""
    order = (*HEADLINE, *SPEECH_PACKAGES, name)
    return order.index(name), name


def numbers(version: str) -> tuple[int, ...]:
    """Read the leading numbers of a version, such as (1, 12, 1) from ``1.12.1+cu113``.

    A stack need not have ``packaging``, and that refuses the versions of drivers.
    """
    found = re.match(r"\d+(\.\d+)*", version)
    if not found:
        return ()
    return tuple(map(int, found[0].split(".")))


@dataclass(frozen=True)
class PackageChange:
    package: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.package} {self.before or 'absent'} -> {self.after or 'absent'}"


def version_changes(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> list[PackageChange]:
    """List the names whose versions differ, the most important first.

    A conda package may be given as ``VERSION=BUILD``. Its build is shown where nothing else differs.
    """
    changes = []
    for name in sorted({*before, *after}, key=importance):
        old, new = before.get(name), after.get(name)
        if _without_build(old) != _without_build(new):
            changes.append(PackageChange(name, _without_build(old), _without_build(new)))
        elif old != new:
            changes.append(PackageChange(name, old, new))
    return changes


def _without_build(version: str | None) -> str | None:
    return version and re.sub(r"(?<!=)=[^=]+$", "", version)


def with_conda(packages: Mapping[str, str], conda: Mapping[str, str]) -> dict[str, str]:
    """Merge an environment's distributions with its conda packages, which are each ``VERSION=BUILD``."""
    merged = dict(packages)
    for package, name in names_here({package: text.partition("=")[2] for package, text in conda.items()}).items():
        version, _, build = conda[package].partition("=")
        is_it = name == "python" or ("py" in build and numbers(packages.get(name, "")) == numbers(version))
        if name in packages and not is_it:
            name = package + BENEATH
        merged[name] = conda[package]
    return merged


def environment_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[PackageChange]:
    """List what differs between two environments. Each has ``packages`` as installed, and ``versions`` as imported.

    A module may say more than its metadata (0.13.1+cu117 for 0.13.1), so an imported version is compared
    with another imported one, and stands alone only where there is no metadata.
    """
    imported = [{name: version for name, version in side["versions"].items() if version} for side in (before, after)]
    in_both = imported[0].keys() & imported[1].keys()
    old, new = (
        {**versions, **side["packages"], **{name: versions[name] for name in in_both}}
        for side, versions in zip((before, after), imported)
    )
    return version_changes(with_conda(old, before.get("conda", {})), with_conda(new, after.get("conda", {})))
