"""Prints a table, and gives it as JSON."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.text import Text

from harness.common.errors import FAILED, FINE, UNTESTED
from harness.common.output import counted, listed
from harness.common.redaction import redact_all
from harness.report import terminal_text
from harness.report.output import Line
from harness.report.table import Table
from harness.report.table_layout import LEGEND, Sheet, mark_of, reasons_in, sheets_of
from harness.report.terminal_text import ROWS_SHOWN, bold, rest_of, single_line, text


@dataclass(frozen=True)
class MapOutput:
    table: Table
    stacks_built: int
    page: Path
    is_declared_false: bool = False

    @property
    def exit_code(self) -> int:
        """A broken cell is an answer. A false declaration is a failure, and a cell without a verdict is no answer."""
        if self.is_declared_false:
            return FAILED
        has_bounds = self.table.is_grid or self.table.requirements
        if not (has_bounds and all(cell.has_verdict for cell in self.table.cells)):
            return UNTESTED
        return FINE

    def lines(self) -> Iterator[Line]:
        table = self.table
        yield bold(f"{table.title}: {table.subject}, on {table.hardware}")
        if table.is_grid:
            for sheet in sheets_of(table):
                yield from _drawn(sheet)
            yield LEGEND
            reasons = reasons_in(table)
            for (verdict, reason), cells in list(reasons.items())[:ROWS_SHOWN]:
                yield single_line(f"{verdict}: {listed((f'({cell.name})' for cell in cells), 2)}: {reason}", verdict)
            yield from rest_of(len(reasons))
        else:
            for cell in table.cells:
                yield single_line(": ".join(filter(None, [cell.varied, cell.verdict, cell.reason])), cell.verdict)
        yield from map(single_line, table.remarks)
        if table.requirements:
            yield bold("Requirements that are true:")
            yield from (f"  {requirement}" for requirement in table.requirements)
        counts = collections.Counter(cell.verdict for cell in table.cells)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        yield f"{counted(len(table.cells), 'cell')}: {tally}. {counted(self.stacks_built, 'stack')} ran."
        yield f"Report: {self.page}"

    def to_json(self) -> dict[str, Any]:
        return {**redact_all(dataclasses.asdict(self.table)), "stacks_built": self.stacks_built}


def _drawn(sheet: Sheet) -> Iterator[Line]:
    """Draw a sheet. The columns' versions stand upright, so that twenty releases fit on a terminal."""
    if sheet.fixed:
        yield bold(sheet.fixed)
    if not sheet.columns:
        rows = terminal_text.table(sheet.rows.package, "verdict")
        for version, (cell,) in sheet.lines:
            rows.add_row(text(version), text(f"{mark_of(cell)} {cell.summary}", cell.verdict))
        yield rows
        return
    corner = f"{sheet.rows.package} \\ {sheet.columns.package}"
    width = max(map(len, [corner, *sheet.rows.versions]))
    parts = [version.split(".") for version in sheet.columns.versions]
    step = 1 + max(3, *(len(part) + 1 for version in parts for part in version))
    for level in range(max(map(len, parts))):
        pieces = ("." * bool(level) + version[level] if version[level:] else "" for version in parts)
        yield bold(("" if level else corner).ljust(width) + "".join(piece.rjust(step) for piece in pieces))
    for version, cells in sheet.lines:
        marks = (text(mark_of(cell).rjust(step), cell.verdict) for cell in cells)
        yield Text.assemble(bold(version.ljust(width)), *marks)
