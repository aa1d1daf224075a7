"""Reads the installed distributions from their metadata: what each requires, and what it gives to import.

Nothing is imported. The folders are read directly, since Python 3.7 has no importlib.metadata.
"""

from __future__ import annotations

import collections
import contextlib
import csv
import email.message
import email.parser
import importlib.machinery
import importlib.util
import mmap
import os
import platform
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Sequence

from harness.common.packages import canonical

_METADATA = ("*.dist-info/METADATA", "*.egg-info/PKG-INFO", "EGG-INFO/PKG-INFO")


@dataclass(frozen=True)
class Distribution:
    version: str
    requires: list[str] = field(default_factory=list)
    module: str | None = None
    """What its users import. A distribution of programs or data has none."""
    extensions: list[str] = field(default_factory=list)
    """The modules that may be compiled extensions, judged by the names of their files."""


def _metadata() -> Iterator[tuple[str, email.message.Message, Path]]:
    """Yield each distribution's name, fields and folder of metadata, in the order of the path."""
    for folder in map(Path, dict.fromkeys(sys.path)):
        for pattern in _METADATA:
            for path in folder.glob(pattern):
                fields = email.parser.HeaderParser().parsestr(_read(path).partition("\n\n")[0])
                if fields["Name"] and fields["Version"]:
                    yield canonical(fields["Name"]), fields, path.parent


def copies() -> dict[str, list[tuple[str, str]]]:
    """List each distribution's version and folder, wherever it is on the path."""
    found = collections.defaultdict(list)
    for name, fields, info in _metadata():
        found[name].append((fields["Version"], str(info.parent)))
    return dict(sorted(found.items()))


def installed_packages() -> dict[str, str]:
    return {name: own[0][0] for name, own in copies().items()}


def conda_packages() -> dict[str, str]:
    """Give each conda package of this environment as ``VERSION=BUILD``, from the names of conda's records."""
    records = sorted(path.stem.rsplit("-", 2) for path in Path(sys.prefix).glob("conda-meta/*-*-*.json"))
    return {name: f"{version}={build}" for name, version, build in records}


def distributions() -> dict[str, Distribution]:
    """Describe the first copy of each distribution on the path."""
    found = {}
    for name, fields, info in _metadata():
        if name not in found:
            files = recorded_files(info)
            module = _main_module(name, files) or _linked_module(name, info)
            requires = fields.get_all("Requires-Dist") or _egg_requirements(info)
            found[name] = Distribution(fields["Version"], requires, module, _extensions(module, files))
    return found


def recorded_files(info: Path) -> list[str]:
    """List a distribution's files, relative to the folder that holds its metadata."""
    return [row[0] for row in csv.reader(_read(info / "RECORD").splitlines()) if row]


def installed_modules() -> dict[str, dict[str, Path]]:
    """Give each distribution's modules, with their files."""
    found: dict[str, dict[str, Path]] = {}
    for name, _, info in _metadata():
        modules = found.setdefault(name, {})
        root, files = info.parent, recorded_files(info)
        linked = None if _main_module(name, files) else _linked_module(name, info)
        spec = linked and importlib.util.find_spec(linked)
        if spec and spec.origin:
            root, files = _files_of(Path(spec.origin))
        for file in files:
            module = _module_of(file)
            if module:
                modules.setdefault(module.replace(".__init__", ""), root / file)
    return found


def _files_of(origin: Path) -> tuple[Path, list[str]]:
    """List the files of a top-level module or package, relative to the folder on the path, which comes first."""
    if origin.stem != "__init__":
        return origin.parent, [origin.name]
    root = origin.parent.parent
    return root, [file.relative_to(root).as_posix() for file in sorted(origin.parent.rglob("*.py"))]


def marker_variables() -> dict[str, str]:
    """Give the values that the markers of requirements are compared with, for this interpreter."""
    return {
        "implementation_name": sys.implementation.name,
        "implementation_version": platform.python_version(),
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_system": platform.system(),
        "python_full_version": platform.python_version(),
        "python_version": ".".join(platform.python_version_tuple()[:2]),
        "sys_platform": sys.platform,
    }


def is_installed(module: str) -> bool:
    """Tell whether a module is there. A bare folder of its name is not it."""
    try:
        spec = importlib.util.find_spec(module)
    except ModuleNotFoundError:  # its parent is absent
        return False
    return spec is not None and spec.origin not in (None, "namespace")


def is_extension(module: str) -> bool:
    """Tell an extension from a plain shared library with a module's name, which must not be imported directly."""
    spec = importlib.util.find_spec(module)
    if spec is None or not isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
        return False
    with open(spec.loader.path, "rb") as file:
        if file.read(4) != b"\x7fELF":  # only an import can tell
            return True
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(f"PyInit_{module.rpartition('.')[2]}\0".encode()) >= 0


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text("utf-8", "replace")
    return ""


def _egg_requirements(info: Path) -> list[str]:
    """Read the requirements that come before the first section, which have no extra and no marker."""
    return [line for line in f"\n{_read(info / 'requires.txt')}".partition("\n[")[0].splitlines() if line]


def _module_of(file: str) -> str | None:
    for suffix in (".py", *importlib.machinery.EXTENSION_SUFFIXES):
        parts = file[: -len(suffix)].split("/")
        if file.endswith(suffix) and all(part.isidentifier() for part in parts):
            return ".".join(parts)
    return None


def _main_module(name: str, files: Sequence[str]) -> str | None:
    """Choose the package that is named most like the distribution, or else its largest.

    Wheels also ship strays such as ``tests`` and ``setup.py``, which nobody imports.
    """
    modules = set(filter(None, map(_module_of, files)))
    sizes: collections.Counter[str] = collections.Counter()
    for module in modules:
        parts = module.split(".")
        parents = (".".join(parts[:end]) for end in range(1, len(parts)))
        # A folder with no __init__.py is a namespace that distributions share, such as `google`.
        package = next((parent for parent in parents if f"{parent}.__init__" in modules), None)
        if package or len(parts) == 1:
            sizes[package or module] += 1
        if canonical(module) == f"{name}-init-":
            return module.rpartition(".")[0]

    def likeness(module: str) -> tuple[bool, bool, bool, int, str]:
        own = canonical(module)
        return own == name, not module.startswith("_"), own in name or name in own, sizes[module], module

    # A hook's module, such as an editable install's finder, is no package.
    return max((module for module in sizes if not module.startswith("__")), key=likeness, default=None)


def _linked_module(name: str, info: Path) -> str | None:
    """Find the module of an editable install or an egg, whose metadata does not list its files."""
    own = name.replace("-", "_")
    listed = _read(info / "top_level.txt").split()
    candidates = sorted(listed or [own], key=lambda module: (module.lower() != own, module.lower() not in own))
    for module in filter(str.isidentifier, candidates):
        with contextlib.suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(module)
            if spec and spec.origin not in (None, "namespace"):
                return module
    return None


def _extensions(package: str | None, files: Sequence[str]) -> list[str]:
    """List those in the main package and those beside it. A file called ``libNAME.so`` is a plain library."""
    found = []
    for file in files:
        module = not file.endswith(".py") and _module_of(file)
        is_library = os.path.basename(file).startswith("lib") and file.count(".") == 1
        if module and not is_library and ("." not in module or module.startswith(f"{package}.")):
            found.append(module)
    return found
