"""Reads what a project declares, and finds what it imports without declaring it."""

from __future__ import annotations

import importlib.metadata
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from harness.common.packages import canonical
from harness.common.records.result import Result
from harness.stacks.installing.build import Locked
from harness.stacks.pastes.names import REMOVED_FROM_PYTHON, distribution_of, is_familiar
from harness.stacks.pastes.tracebacks import Frame, exceptions_in
from harness.stacks.prepare import prepare
from harness.stacks.resolving.index import on_page
from harness.stacks.resolving.lock import BuiltPin
from harness.stacks.spec import names_of, requirement_name
from harness.stacks.uv.pip_settings import PipSettings


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    pythons: SpecifierSet
    requirements: tuple[Requirement, ...]
    """All of them, whatever their markers say."""
    extras: frozenset[str]
    """Those that were asked for."""
    modules: frozenset[str]

    @classmethod
    def installed_by(cls, asked: str, locked: Locked, say: Callable[[str], None]) -> Project:
        """Read the metadata of what a requirement installs. Its build backend wrote that, whatever the source is."""
        built = {pin.name for pin in locked.lock.pins if isinstance(pin, BuiltPin)}
        name = requirement_name(asked) or next(name for name in names_of(locked.spec.packages) if name in built)
        prefix = prepare(locked, say).python.parent.parent
        folders = list(map(str, prefix.glob("lib/python*/site-packages")))
        found = next(iter(importlib.metadata.distributions(name=name, path=folders)))
        requirements = tuple(map(Requirement, found.requires or ()))
        for requirement in requirements:
            requirement.name = canonical(requirement.name)
        return cls(
            name,
            found.version,
            SpecifierSet(next(iter(found.metadata.get_all("Requires-Python") or ()), "")),
            requirements,
            frozenset(() if asked.startswith("/") else Requirement(asked).extras),
            frozenset(file.parts[0] for file in found.files or () if file.suffix == ".py"),
        )

    def applies(self, requirement: Requirement, python: str) -> bool:
        if not requirement.marker:
            return True
        environment = {"python_version": python, "python_full_version": f"{python}.99"}
        return any(requirement.marker.evaluate({**environment, "extra": extra}) for extra in ("", *self.extras))

    def missing_module(self, failure: Result) -> str | None:
        """Name the module that the project's own code failed to import, unless Python itself should have it."""
        found = re.search(r"ModuleNotFoundError: No module named '(\w+)'", failure.evidence)
        if not found or found[1] in (*sys.stdlib_module_names, *REMOVED_FROM_PYTHON):
            return None
        raised = [error for error in exceptions_in(failure.log) if error.type == "ModuleNotFoundError" and error.frames]
        if raised and self._owns(raised[-1].frames[-1]):
            return found[1]
        return None

    def _owns(self, frame: Frame) -> bool:
        """Tell whether a frame is in the project, as installed or in the working folder, and not in its tests."""
        if "-packages/" in frame.path:
            return PurePath(frame.path.rpartition("-packages/")[2]).parts[0] in self.modules
        parts = PurePath(os.path.relpath(frame.path)).parts
        return next(part for part in parts if part != "src") in self.modules

    def package_of(self, module: str) -> str | None:
        """Name a module's package, if that is known. On a public index, a guess could be a stranger's code."""
        package = distribution_of(module)
        if is_familiar(module) or package in (requirement.name for requirement in self.requirements):
            return package
        if owners := importlib.metadata.packages_distributions().get(module):
            return canonical(owners[0])
        if any(on_page(source, package) for source in PipSettings.load().find_links):
            return package
        return None
