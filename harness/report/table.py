"""Stores what ``harness map`` found: a verdict for each combination of releases."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from harness.common.errors import BadInput
from harness.common.files import replace_file
from harness.common.records.stack import CAVEATS, NOT_RUN, WORKS
from harness.common.redaction import redact_all
from harness.report.summary import with_scope

FORMAT = 1
FOLDER = "tables"
NOT_INSTALLABLE: Literal["not-installable"] = "not-installable"
NOT_MEASURED = "not measured"
Verdict = Literal["works", "caveats", "broken", "not-run", "not-installable"]
Versions = dict[str, str]


@dataclass(frozen=True)
class Axis:
    package: str
    versions: tuple[str, ...]
    """Oldest first."""
    pythons: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The series of Python for which each release has files, where the index says."""

    def shortened(self, version: str) -> str:
        """Give a release's series, if it is the only one of that series here and so stands for it."""
        series = version.split(".")[:2]
        if sum(other.split(".")[:2] == series for other in self.versions) > 1:
            return version
        return ".".join(series)


@dataclass(frozen=True)
class Cell:
    versions: Versions
    verdict: Verdict = "not-run"
    measured: bool = False
    reason: str | None = NOT_MEASURED
    scope: str = ""
    """What alone fails, where the rest of the stack works."""
    cause: str = ""
    """Equal in cells that fail for the same reason."""
    inferred_from: Versions = field(default_factory=dict)
    """The nearest measured cell of its region."""
    installed: Versions = field(default_factory=dict)
    """The Python, and the packages that matter, as they were run."""
    channel: str = ""
    install: str | None = None
    affected: tuple[str, ...] = ()
    not_affected: tuple[str, ...] = ()
    """The known issues whose probes ran, by their answer."""
    date: str = ""
    varied: str = ""
    """In a table of bounds: the releases that this cell is about."""

    @property
    def summary(self) -> str:
        """The verdict with its scope."""
        if self.reason == NOT_MEASURED:
            return NOT_MEASURED
        return with_scope(self.verdict, self.scope)

    @property
    def name(self) -> str:
        return name_of(self.versions)

    @property
    def is_sound(self) -> bool:
        return self.verdict in (WORKS, CAVEATS)

    @property
    def has_verdict(self) -> bool:
        return self.verdict != NOT_RUN


@dataclass(frozen=True)
class Table:
    title: str
    subject: str
    """What was run in each cell, in words. It is the scope of every verdict."""
    axes: tuple[Axis, ...]
    cells: tuple[Cell, ...] = ()
    requirements: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """What every cell has beside its axes."""
    hardware: str = ""
    probes_only: bool = False
    """It is evidence about known issues, and the report does not draw it."""
    rank: int = 0
    """Its place among the tables of a report."""
    question: str = ""
    """A hash of all that the cells depend on, but their versions."""
    finished: bool = False
    format: int = FORMAT

    @property
    def is_grid(self) -> bool:
        """Whether it has a cell for each combination. A table of bounds has only the stacks that were tried."""
        return bool(self.axes) and not any(cell.varied for cell in self.cells)

    @property
    def is_stand_in(self) -> bool:
        return "stand-in" in self.hardware

    def save(self, path: Path) -> None:
        """Write a line for each cell, without what is at its default, so that a renewed table has a short diff."""
        head = redact_all(dataclasses.asdict(dataclasses.replace(self, cells=())))
        del head["cells"]
        rows = ",\n".join(json.dumps(redact_all(_without_defaults(cell))) for cell in self.cells)
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, f'{json.dumps(head)[:-1]}, "cells": [\n{rows}\n]}}\n'.encode())

    @classmethod
    def read(cls, path: Path) -> Table:
        try:
            # msgspec's own parser refuses the lone surrogates that stand for a command's undecodable output.
            table = msgspec.convert(json.loads(path.read_text("utf-8-sig")), type=cls)
        except ValueError as error:
            raise BadInput(f"{path}: not a table of `harness map` ({error})") from None
        if table.format > FORMAT:
            raise BadInput(f"{path} has format {table.format}; upgrade the harness to read it")
        releases = {(axis.package, version) for axis in table.axes for version in axis.versions}
        if not all(releases >= cell.versions.items() for cell in table.cells):
            raise BadInput(f"{path}: a cell names a release that is on no axis")
        return table


def name_of(versions: Versions) -> str:
    return ", ".join(f"{package} {version}" for package, version in versions.items())


def _without_defaults(cell: Cell) -> dict[str, object]:
    defaults = vars(Cell({}))
    return {key: value for key, value in dataclasses.asdict(cell).items() if value != defaults[key]}


def read_tables(folder: Path) -> list[Table]:
    """Read the tables in an output folder. A folder of that name may be the user's own, with other files in it."""
    paths = sorted((folder / FOLDER).glob("*.map.json"))
    return sorted(map(Table.read, paths), key=lambda table: table.rank)


def table_file(folder: Path, name: str) -> Path:
    return folder / FOLDER / f"{name}.map.json"
