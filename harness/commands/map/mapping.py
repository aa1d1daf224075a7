"""Makes a table or finds a project's bounds, and keeps the result in the output folder."""

from __future__ import annotations

import contextlib
import dataclasses
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.map.axes import CUDA, PYTHON, axes_of
from harness.commands.map.bounds import Bounds
from harness.commands.map.grid import Grid
from harness.commands.map.measuring import CellRunner
from harness.commands.map.output import MapOutput
from harness.commands.map.requirements import sound_requirements
from harness.commands.map.resolver import CellResolver, tools_for
from harness.common.errors import BadInput
from harness.common.files import require_ours
from harness.common.layout import suite_hash
from harness.common.system.hardware import this_machine
from harness.report.files import REPORT_MARKS, read_overview, write_overview
from harness.report.summary import hardware_of
from harness.report.table import Table, table_file
from harness.runner.request import Progress, RunRequest
from harness.runner.slurm_queue import Resources
from harness.runner.sources import hash_own_files, hash_sources
from harness.runner.subject import Command, Subject
from harness.runner.validation import validate
from harness.stacks.cache import digest
from harness.stacks.spec import Spec, names_of


@dataclass(frozen=True)
class MapRequest:
    run: RunRequest
    base: Spec
    """What every cell has."""
    varied: Sequence[str] = ()
    every_cell: bool = False
    slurm: Resources | None = None


def make_map(request: MapRequest, progress_of: Callable[[str], Progress]) -> MapOutput:
    _check(request)
    out, subject, say = request.run.out, request.run.subject, progress_of("map").say
    axes = axes_of(request.varied, tuple(request.base.channels), say)
    packages = [axis.package for axis in axes]
    if CUDA in packages and "torch" not in (*packages, *names_of(request.base.packages)):
        raise BadInput("cuda chooses a build of torch, so it needs --vary torch or --with torch too")
    if PYTHON in packages and request.base.python:
        raise BadInput("--python fixes the Python, so --vary python does not go with it")
    name = "-".join([*(packages or ["bounds"]), digest(subject, request.base)[:6]])
    path = table_file(out, name)
    run = dataclasses.replace(request.run, out=out / "cells" / name)
    validate(run)
    table = Table(" by ".join(packages), in_words(subject), axes, hardware=hardware_of(this_machine().to_json()))
    table = dataclasses.replace(table, packages=names_of(request.base.packages), question=_question(request))
    earlier = _earlier_table(path, table.question, resume=run.resume)
    if earlier:
        say("going on from the earlier table")
    runner = CellRunner(dataclasses.replace(run, resume=run.resume or bool(earlier)), progress_of, request.slurm)
    resolver = CellResolver(request.base, tools_for(subject), say)
    is_declared_false = False
    if axes:
        table = dataclasses.replace(table, cells=earlier.cells if earlier else ())
        table = fill_table(table, path, resolver, runner, every_cell=request.every_cell)
    else:
        table, is_declared_false = _find_bounds(table, path, Bounds(resolver, runner))
    page = write_overview(read_overview([out], (), None), out)
    return MapOutput(table, len(runner.runs), page, is_declared_false)


def _check(request: MapRequest) -> None:
    if not (request.varied or request.base.packages):
        raise BadInput("name what to vary, as in --vary torch, or a project whose bounds to test, as in --with .")
    require_ours(request.run.out, REPORT_MARKS)


def in_words(subject: Subject) -> str:
    if isinstance(subject, Command):
        return shlex.join(subject.words)
    if subject.ids:
        return ", ".join(subject.ids)
    return f"the checks at {subject.depth}"


def _question(request: MapRequest) -> str:
    """Hash what the cells depend on. It is empty where the user's code is too large to check for edits."""
    own_output = dataclasses.replace(request.run, out=request.run.out / "cells")
    sources = hash_sources(request.base, own_output)
    if sources is None:
        return ""
    subject = request.run.subject
    return digest(subject, request.base, sources, hash_own_files(subject), suite_hash(), this_machine(), request.slurm)


def _earlier_table(path: Path, question: str, *, resume: bool) -> Table | None:
    """Read the table to go on from: one that was interrupted, or with ``resume`` any, if nothing has changed since."""
    with contextlib.suppress(FileNotFoundError, BadInput):  # a damaged one is replaced
        earlier = Table.read(path)
        if question and earlier.question == question and (resume or not earlier.finished):
            return earlier
    return None


def fill_table(table: Table, path: Path, resolver: CellResolver, runner: CellRunner, *, every_cell: bool) -> Table:
    """Measure what the table lacks, and save it after each round, so that an interruption loses nothing."""
    grid = Grid(table.axes, table.cells)
    for _ in grid.fill(resolver, runner, every_cell=every_cell):
        dataclasses.replace(table, cells=grid.cells(), finished=False).save(path)
    cells = grid.cells()
    table = dataclasses.replace(table, cells=cells, requirements=sound_requirements(table.axes, cells), finished=True)
    if runner.runs:  # on Slurm, the cells did not run on this machine
        table = dataclasses.replace(table, hardware=hardware_of(next(iter(runner.runs.values())).header.machine))
    table.save(path)
    return table


def _find_bounds(table: Table, path: Path, search: Bounds) -> tuple[Table, bool]:
    """Give the table of a project's bounds, and whether something that it declares is false."""
    project = search.project
    table = dataclasses.replace(table, title=f"Bounds of {project.name} {project.version}")
    table.save(path)  # as unfinished, so that the same command goes on from the stacks that have run
    search.search()
    faults = [f"{project.name} imports {package} without declaring it." for package in search.undeclared]
    for bound in search.all_bounds:
        for cell in filter(None, (bound.too_old, bound.too_new)):
            faults.append(f"{bound.declared} is false: {cell.name} is {cell.verdict}: {cell.reason}")
    requirements: tuple[str, ...] = ()
    if search.has_answer:
        requirements = (*map(str, search.all_bounds), *search.undeclared)
    axes, cells = search.table()
    remarks = (*faults, *search.remarks)
    table = dataclasses.replace(
        table, axes=axes, cells=cells, requirements=requirements, remarks=remarks, finished=True
    )
    table.save(path)
    return table, bool(faults) or (not search.has_answer and any(cell.verdict == "broken" for cell in cells))
