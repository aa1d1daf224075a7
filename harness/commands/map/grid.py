"""Fills a table: resolves every cell, runs those that show the boundaries, and infers the rest."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.commands.map.measuring import CellRunner, refused
from harness.commands.map.resolver import CellResolver
from harness.commands.search.regions import Point, Regions
from harness.common.errors import BadInput, NotRun
from harness.common.output import counted
from harness.report.table import NOT_INSTALLABLE, Axis, Cell, Versions
from harness.stacks.installing.build import Locked

MOST_CELLS = 5000
_RESOLVING_AT_ONCE = 4
"""Resolving waits for the index more than it computes."""


class Grid:
    def __init__(self, axes: Sequence[Axis], kept: Iterable[Cell] = ()) -> None:
        """``kept`` are the cells of an earlier table, of which those that were measured are not measured again."""
        if (size := math.prod(len(axis.versions) for axis in axes)) > MOST_CELLS:
            raise BadInput(f"that is {size:,} cells, and {MOST_CELLS:,} is the most; give --vary a range")
        self._axes = axes
        self._points = list(itertools.product(*(range(len(axis.versions)) for axis in axes)))
        earlier = {cell.name: cell for cell in kept if cell.measured and cell.has_verdict}
        self._cells: dict[Point, Cell] = {}
        for point in self._points:
            if cell := earlier.get(Cell(self._versions(point)).name):
                self._cells[point] = cell
        self._stacks: dict[Point, Locked] = {}
        self._is_done = False

    def _versions(self, point: Point) -> Versions:
        return {axis.package: axis.versions[position] for axis, position in zip(self._axes, point, strict=True)}

    def fill(self, resolver: CellResolver, runner: CellRunner, *, every_cell: bool = False) -> Iterator[None]:
        """Measure in rounds, and yield after each. Resolving is cheap, so what cannot be installed is never a guess."""
        pool = ThreadPoolExecutor(_RESOLVING_AT_ONCE)
        try:
            missing = [point for point in self._points if point not in self._cells]
            resolver.say(f"resolving {counted(len(missing), 'cell')}")
            list(pool.map(functools.partial(self._resolve, resolver), missing))
        finally:
            pool.shutdown(cancel_futures=True)
        yield
        while wanted := self._to_measure(every_cell)[: runner.at_once]:
            cells = runner.measure([(self._versions(point), self._stacks[point]) for point in wanted])
            self._cells.update(zip(wanted, cells, strict=True))
            yield
        self._is_done = True

    def _resolve(self, resolver: CellResolver, point: Point) -> None:
        try:
            self._stacks[point] = resolver.resolve(self._versions(point))
        except NotRun as obstacle:
            self._cells[point] = refused(self._versions(point), obstacle)

    def _to_measure(self, every_cell: bool) -> list[Point]:
        if every_cell:
            return [point for point in reversed(self._points) if point not in self._cells]
        return self._regions().to_measure()

    def _regions(self) -> Regions:
        """Divide the cells that can be run. One that gave no verdict says nothing of its neighbours."""
        ran = {
            point: cell for point, cell in self._cells.items() if cell.has_verdict and cell.verdict != NOT_INSTALLABLE
        }
        points = [point for point in self._points if point in ran or point not in self._cells]
        outcomes = {point: (cell.verdict, cell.cause) for point, cell in ran.items()}
        return Regions(points, outcomes, {point for point, cell in ran.items() if cell.is_sound})

    def cells(self) -> tuple[Cell, ...]:
        """List every cell. Until the boundaries are known, nothing is inferred."""
        nearest = self._regions().nearest if self._is_done else {}
        cells = []
        for point in self._points:
            cell = self._cells.get(point, Cell(self._versions(point)))
            if point not in self._cells and point in nearest:
                like = self._cells[nearest[point]]
                cell = dataclasses.replace(
                    cell, verdict=like.verdict, reason=like.reason, scope=like.scope, inferred_from=like.versions
                )
            cells.append(cell)
        return tuple(cells)
