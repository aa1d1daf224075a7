"""Tests the floor and the ceiling of a project's Python and of each dependency, and finds the true ones.

It first finds one stack that works. From there it moves one package at a time to each end of its declared range,
and bisects where an end fails.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.commands.map.axes import PYTHON, pythons_in, releases_by_version, versions_in
from harness.commands.map.measuring import CellRunner, refused
from harness.commands.map.project import Project
from harness.commands.map.resolver import CellResolver
from harness.common.errors import NotRun
from harness.common.records.stack import BROKEN
from harness.report.table import NOT_INSTALLABLE, Axis, Cell, Versions, name_of
from harness.stacks.installing.build import Locked
from harness.stacks.spec import requirement_name

_SHARES_OF_A_RANGE = (0.5, 0, 0.75, 0.25)
"""Where to look for a release that works, since a floor and a ceiling may both be false."""


@dataclass
class Bound:
    """One declared requirement, and what was found of it."""

    declared: Requirement
    versions: list[str]
    """The releases that it allows, oldest first."""
    oldest: str | None = None
    newest: str | None = None
    """The last that work on each side."""
    too_old: Cell | None = None
    too_new: Cell | None = None
    """The first that fail beyond them."""

    @property
    def package(self) -> str:
        return self.declared.name

    def __str__(self) -> str:
        """Write the true requirement. A side on which nothing failed stays as it was declared."""
        parts = sorted(map(str, self.declared.specifier), reverse=True)
        if self.too_old:
            parts = [f">={self.oldest}", *(part for part in parts if not part.startswith(">"))]
        if self.too_new:
            parts = [*(part for part in parts if not part.startswith("<")), f"<{self.too_new.versions[self.package]}"]
        extras = f"[{','.join(sorted(self.declared.extras))}]" if self.declared.extras else ""
        return "; ".join(map(str, filter(None, [self.package + extras + ",".join(parts), self.declared.marker])))


class Bounds:
    def __init__(self, resolver: CellResolver, runner: CellRunner) -> None:
        self._resolver, self._runner = resolver, runner
        self._cells: dict[str, Cell] = {}
        self._stacks: dict[str, Locked] = {}
        self.bounds: list[Bound] = []
        self.undeclared: list[str] = []
        self.remarks: list[str] = []
        self.has_answer = False
        asked, *others = resolver.base.packages
        self.project = Project.installed_by(asked, resolver.resolve({}), resolver.say)
        if requirement_name(asked) and not (asked.startswith("/") or Requirement(asked).url):
            self._require(f"{self.project.name}=={self.project.version}")
        declared = Requirement(f"{PYTHON}{self.project.pythons}")
        wanted = SpecifierSet(f"=={resolver.base.python}") if resolver.base.python else declared.specifier
        self._python = Bound(declared, pythons_in(wanted, tuple(resolver.base.channels), self.remarks.append))
        self._resolver = dataclasses.replace(self._resolver, pythons=self._python.versions)
        held = set(map(requirement_name, others))
        for requirement in self.project.requirements:
            if requirement.name not in held and not requirement.url and self._pythons_for(requirement):
                self.bounds.append(Bound(requirement, self._wheels_in(requirement)))

    def _wheels_in(self, requirement: Requirement) -> list[str]:
        """List the releases to try. Where there are wheels, an older source archive would test a compiler instead."""
        channels = tuple(self._resolver.base.channels)
        versions = versions_in(requirement.name, requirement.specifier, channels)
        releases = releases_by_version(requirement.name, channels)
        with_wheels = [version for version in versions if any(file.tags for file in releases[version].files)]
        return with_wheels or versions

    def _pythons_for(self, requirement: Requirement) -> list[str]:
        return [python for python in self._resolver.pythons if self.project.applies(requirement, python)]

    def _require(self, text: str) -> None:
        base = self._resolver.base
        self._resolver = dataclasses.replace(
            self._resolver, base=dataclasses.replace(base, packages=(*base.packages, text))
        )

    def search(self) -> None:
        start = next(filter(lambda cell: cell.is_sound, map(self._cell, self._starts())), None)
        if not start:
            self.remarks.append("No stack was found on which it works, so there are no bounds.")
            return
        locked = self._stacks[start.name]
        working = {PYTHON: locked.python.series, **{pin.name: pin.version or "" for pin in locked.lock.pins}}
        self._resolver = dataclasses.replace(self._resolver, prefer=locked.lock.pins, pythons=[working[PYTHON]])
        # Ceilings come first, or a newer Python would be blamed for the newer releases that it brings.
        for bound in self.bounds:
            if bound.package in working:
                self._search_ceiling(bound, working[bound.package])
        self._search_floor(self._python, working[PYTHON])
        self._search_ceiling(self._python, working[PYTHON])
        pythons = self._python.versions
        first, last = pythons.index(str(self._python.oldest)), pythons.index(str(self._python.newest))
        self._resolver = dataclasses.replace(self._resolver, pythons=pythons[first : last + 1])
        self._measure([{bound.package: end} for bound in self.bounds for end in bound.versions[:1]])
        for bound in self.bounds:
            if not bound.too_new:
                self._search_ceiling(bound, working.get(bound.package))
            self._search_floor(bound, working.get(bound.package, bound.newest))
        self._check_floors_together()
        self.has_answer = True

    def _starts(self) -> Iterator[Versions]:
        """Yield stacks that may work: what installs today, and then with older releases or on another Python."""
        yield {}
        for share in _SHARES_OF_A_RANGE:
            older = {}
            for bound in self.bounds:
                candidates = (
                    {bound.package: version} for version in bound.versions[int(share * len(bound.versions)) :]
                )
                if found := next(filter(self._resolves, candidates), None):
                    older.update(found)
                    yield found
            yield older
        for python in self._python.versions:
            yield {PYTHON: python}

    def _search_floor(self, bound: Bound, working: str | None) -> None:
        older = [version for version in bound.versions if not working or Version(version) < _public(working)]
        bound.oldest, bound.too_old = self._bisect(bound, working, older[::-1], is_floor=True)

    def _search_ceiling(self, bound: Bound, working: str | None) -> None:
        newer = [version for version in bound.versions if not working or Version(version) > _public(working)]
        bound.newest, bound.too_new = self._bisect(bound, working, newer, is_floor=False)
        if bound.too_new and bound is not self._python:
            self._require(str(bound))

    def _bisect(
        self, bound: Bound, working: str | None, line: Sequence[str], *, is_floor: bool
    ) -> tuple[str | None, Cell | None]:
        """Find the last release that works on a line that leads away from one that does, and the failure after it."""
        left, failure = list(line), None
        while left:
            index = len(left) // 2 if failure else len(left) - 1
            cell = self._cell({bound.package: left[index]})
            # A release that does not install harms nobody, but an old Python on which nothing does is a false promise.
            is_refused = cell.verdict == NOT_INSTALLABLE and is_floor and bound is self._python
            if cell.is_sound:
                working, left = left[index], left[index + 1 :]
            elif cell.verdict == BROKEN or is_refused:
                failure, left = cell, left[:index]
            else:
                del left[index]
        return working and str(_public(working)), failure

    def _check_floors_together(self) -> None:
        python = str(self._python.oldest)
        floors = {PYTHON: python}
        for bound in self.bounds:
            if bound.oldest and self.project.applies(bound.declared, python):
                floors[bound.package] = bound.oldest
        if len(floors) > 1 and not (cell := self._cell(floors)).is_sound:
            self.remarks.append(f"Each floor works alone, but together they are {cell.verdict}: {cell.reason}")

    def _cell(self, versions: Versions) -> Cell:
        self._measure([versions])
        while self._supply_import(self._cells[name_of(versions)]):
            del self._cells[name_of(versions)], self._stacks[name_of(versions)]
            self._measure([versions])
        return self._cells[name_of(versions)]

    def _resolves(self, versions: Versions) -> bool:
        resolver = self._resolver
        for bound in self.bounds:
            if versions.keys() == {bound.package} and versions[bound.package] in bound.versions:
                resolver = dataclasses.replace(resolver, pythons=self._pythons_for(bound.declared))
        if not resolver.pythons:
            self._cells.setdefault(name_of(versions), Cell(versions, NOT_INSTALLABLE, True, "its marker rules it out"))
            return False
        try:
            self._stacks[name_of(versions)] = resolver.resolve(versions)
        except NotRun as obstacle:
            self._cells[name_of(versions)] = refused(versions, obstacle)
            return False
        return True

    def _measure(self, wanted: Sequence[Versions]) -> None:
        """Measure what has not been. What did not resolve is tried again, since the Pythons to try change."""
        stacks = []
        for versions in wanted:
            is_measured = name_of(versions) in self._stacks and name_of(versions) in self._cells
            if not is_measured and self._resolves(versions):
                stacks.append((versions, self._stacks[name_of(versions)]))
        if stacks:
            self._cells.update((cell.name, cell) for cell in self._runner.measure(stacks))

    def _supply_import(self, cell: Cell) -> bool:
        """Add a package that the project failed to import in this cell, and tell whether there was one."""
        if cell.verdict != BROKEN:
            return False
        locked = self._stacks[cell.name]
        for module in filter(None, map(self.project.missing_module, self._runner.runs[locked.name].failures)):
            package = self.project.package_of(module)
            if not package:
                remark = f"{self.project.name} imports {module} without declaring it. Add its package with --with."
                self.remarks += {remark} - set(self.remarks)
            elif package not in (pin.name for pin in locked.lock.pins):
                if package not in self.undeclared:
                    self.undeclared.append(package)
                    self._require(package)
                return True
        return False

    @property
    def all_bounds(self) -> list[Bound]:
        return [self._python, *self.bounds]

    def table(self) -> tuple[tuple[Axis, ...], tuple[Cell, ...]]:
        """Give each stack that was run or could not be tested, with the version of every axis in it."""
        packages = dict.fromkeys(bound.package for bound in self.all_bounds)
        cells = []
        for name, cell in self._cells.items():
            versions = dict(cell.versions)
            if locked := self._stacks.get(name):
                pins = {PYTHON: locked.python.series, **{pin.name: pin.version for pin in locked.lock.pins}}
                versions = {package: str(pins[package]) for package in packages if pins.get(package)}
            elif cell.verdict == NOT_INSTALLABLE and not any(map(cell.versions.items().__eq__, self._ends())):
                continue
            cells.append(dataclasses.replace(cell, versions=versions, varied=name or "what installs today"))
        axes = []
        for package in packages:
            tried = {cell.versions[package] for cell in cells if package in cell.versions}
            axes.append(Axis(package, tuple(sorted(tried, key=Version))))
        return tuple(axes), tuple(cells)

    def _ends(self) -> Iterator[object]:
        for bound in self.all_bounds:
            for version in (*bound.versions[:1], *bound.versions[-1:]):
                yield {bound.package: version}.items()


def _public(version: str) -> Version:
    return Version(Version(version).public)
