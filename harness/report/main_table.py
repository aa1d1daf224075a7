"""Joins the tables that begin with the same package into one, with a row for each of its releases."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from harness.common.records.result import AFFECTED
from harness.common.records.stack import BROKEN, NOT_RUN, WORKS
from harness.report.known import IssueEvidence
from harness.report.table import NOT_INSTALLABLE, NOT_MEASURED, Cell, Table
from harness.report.table_layout import LEGEND, MARKS, mark_of, reasons_in


@dataclass(frozen=True)
class Entry:
    text: str
    verdict: str = ""
    detail: str = ""


@dataclass(frozen=True)
class MainTable:
    lead: Table
    """The table of that package alone."""
    joined: Sequence[Table]
    evidence: Sequence[IssueEvidence]

    @classmethod
    def of(cls, tables: Sequence[Table], evidence: Sequence[IssueEvidence]) -> MainTable | None:
        grids = [table for table in tables if table.is_grid and len(table.axes) <= 2]
        lead = next((table for table in grids if len(table.axes) == 1), None)
        if not lead:
            return None
        package = lead.axes[0].package
        joined = [table for table in grids if table is not lead and table.axes[0].package == package]
        return cls(lead, joined, [found for found in evidence if found.issue.axis == package and found.by_release])

    @property
    def package(self) -> str:
        return self.lead.axes[0].package

    @property
    def _columns(self) -> list[Table]:
        return [table for table in self.joined if any(cell.has_verdict for cell in table.cells)]

    @property
    def headings(self) -> list[str]:
        bugs = ["Known bugs"] if self.evidence else []
        return [self.package, "Verdict", *bugs, *map(self._heading, self._columns)]

    @property
    def caption(self) -> str:
        sentences = [LEGEND, f"The verdict is of {self.lead.subject}, on {self.lead.hardware}."]
        if self.evidence:
            sentences.append("Known bugs are counted among those whose probes ran.")
        if any(table.axes[1:] for table in self._columns):
            sentences.append("A range holds the series that work, measured or inferred.")
        if any(table.packages for table in self._lone):
            sentences.append("A package's mark is for its newest release that installs; an older one may work.")
        if unmeasured := [self._heading(table) for table in self.joined if table not in self._columns]:
            sentences.append(f"Not measured: {', '.join(unmeasured)}.")
        return " ".join(sentences)

    @property
    def _lone(self) -> list[Table]:
        """The tables that have a single mark for each release."""
        return [table for table in self._columns if not table.axes[1:]]

    @property
    def narrow_headings(self) -> list[str]:
        return list(map(self._heading, self._lone))

    @property
    def reasons(self) -> list[tuple[str, str]]:
        """Say which release each broken mark is about, and why it is broken."""
        reasons = []
        for table in self._lone:
            for (verdict, reason), cells in reasons_in(table).items():
                if verdict == BROKEN:
                    own = dict.fromkeys(cell.installed.get(name, "") for name in table.packages[:1] for cell in cells)
                    releases = ", ".join(cell.versions[self.package] for cell in cells)
                    reasons.append((f"{self._heading(table)} {' and '.join(own)} on {self.package} {releases}", reason))
        return reasons

    def _heading(self, table: Table) -> str:
        return table.title.removesuffix(f" by {self.package}").removeprefix(f"{self.package} by ")

    @property
    def rows(self) -> list[tuple[str, list[Entry]]]:
        """List the releases, the newest first."""
        rows = []
        for version in reversed(self.lead.axes[0].versions):
            (cell,) = self._cells(self.lead, version)
            entries = [Entry(f"{mark_of(cell)} {cell.summary}", cell.verdict, cell.reason or "")]
            if self.evidence:
                entries.append(self._bugs(version))
            entries += [self._entry(table, self._cells(table, version)) for table in self._columns]
            rows.append((version, entries))
        return rows

    def _cells(self, table: Table, version: str) -> list[Cell]:
        cells = [cell for cell in table.cells if cell.versions.get(self.package) == version]
        return cells or [Cell({self.package: version})]

    def _bugs(self, version: str) -> Entry:
        answers = [found.by_release[version] for found in self.evidence if version in found.by_release]
        if not answers:
            return Entry(MARKS[NOT_RUN], NOT_RUN, NOT_MEASURED)
        return Entry(f"{answers.count(AFFECTED)} of {len(answers)}", detail="of those whose probes ran on it")

    def _entry(self, table: Table, cells: Sequence[Cell]) -> Entry:
        if len(table.axes) == 1:
            (cell,) = cells
            releases = ", ".join(f"{name} {cell.installed[name]}" for name in table.packages if name in cell.installed)
            return Entry(mark_of(cell), cell.verdict, ": ".join(filter(None, [releases, cell.summary, cell.reason])))
        partner, spans = table.axes[1].package, []
        for is_sound, group in itertools.groupby(cells, lambda cell: cell.is_sound):
            if is_sound:
                series = [table.axes[1].shortened(cell.versions[partner]) for cell in group]
                spans.append(" to ".join(dict.fromkeys([series[0], series[-1]])))
        if spans:
            return Entry(", ".join(spans), WORKS, f"the releases of {partner} that work with it")
        verdicts = {cell.verdict for cell in cells}
        verdict = next(verdict for verdict in (NOT_RUN, BROKEN, NOT_INSTALLABLE) if verdict in verdicts)
        return Entry(MARKS[verdict], verdict, next(cell.reason or "" for cell in cells if cell.verdict == verdict))
