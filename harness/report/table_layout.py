"""Lays a table out in rows and columns, for the terminal, the page and Markdown alike."""

from __future__ import annotations

import collections
import itertools
from dataclasses import dataclass

from harness.common.records.stack import WORKS
from harness.report.table import NOT_INSTALLABLE, Axis, Cell, Table, name_of

MARKS = {"works": "✓", "caveats": "▲", "broken": "✕", "not-installable": "·", "not-run": "?"}
LEGEND = "✓ works, ▲ caveats, ✕ broken, · not installable, ? not measured. In brackets: inferred, and not run."


@dataclass(frozen=True)
class Sheet:
    """Two axes of a table, or its only one. Any further axis has a sheet for each of its releases."""

    fixed: str
    rows: Axis
    columns: Axis | None
    lines: list[tuple[str, list[Cell]]]


def sheets_of(table: Table) -> list[Sheet]:
    rows, *others = table.axes
    columns, further = next(iter(others), None), others[1:]
    cells = {frozenset(cell.versions.items()): cell for cell in table.cells}
    across: list[dict[str, str]] = [{}]
    if columns:
        across = [{columns.package: version} for version in columns.versions]
    sheets = []
    for fixed in itertools.product(*([(axis.package, version) for version in axis.versions] for axis in further)):
        lines = []
        for version in rows.versions:
            places = [{rows.package: version, **column, **dict(fixed)} for column in across]
            lines.append((version, [cells.get(frozenset(place.items()), Cell(place)) for place in places]))
        sheets.append(Sheet(name_of(dict(fixed)), rows, columns, lines))
    return sheets


def mark_of(cell: Cell) -> str:
    if cell.inferred_from:
        return f"({MARKS[cell.verdict]})"
    return MARKS[cell.verdict]


def reasons_in(table: Table) -> dict[tuple[str, str], list[Cell]]:
    """Group the cells that were run and did not simply work, by their verdict and their reason."""
    by_cause = collections.defaultdict(list)
    for cell in table.cells:
        if cell.verdict not in (WORKS, NOT_INSTALLABLE) and not cell.inferred_from:
            by_cause[cell.verdict, cell.cause or cell.reason].append(cell)
    groups: dict[tuple[str, str], list[Cell]] = collections.defaultdict(list)
    for (verdict, _), cells in sorted(by_cause.items(), key=lambda group: group[0][0]):
        groups[str(verdict), cells[0].reason or ""] += cells
    return groups
