"""``harness run``: its steps."""

from __future__ import annotations

import functools
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.cli.display import StackProgress, console, progress_bars
from harness.errors import BadInput
from harness.records.journal import read_runs
from harness.records.stack import StackRun
from harness.records.target import choose_targets
from harness.report import json_report
from harness.report.files import write_report
from harness.report.summary import Summary
from harness.report.terminal import print_report
from harness.report.terminal_text import text
from harness.running.cell import Cell
from harness.running.local import run_locally
from harness.running.request import RunRequest
from harness.running.slurm import run_on_slurm
from harness.running.slurm_queue import Resources
from harness.stacks.matrix import Matrix
from harness.stacks.pasted import Pasted
from harness.stacks.spec import Interpreter, Spec, checked_requirement, without_credentials
from harness.system.hardware import this_machine


def compile_pattern(match: str | None, option: str = "--match") -> re.Pattern[str] | None:
    try:
        return None if match is None else re.compile(match)
    except re.error as error:
        raise BadInput(f"{option} {match!r} is no regular expression: {error}") from None


def validate(request: RunRequest) -> None:
    """Everything that can be refused before a stack is built."""
    for target in choose_targets(request.targets, len(this_machine().gpus)):
        if request.command and (target.mode or target.device == "fake-device"):
            raise BadInput(f"target {target} is for cases only: a command sets its own device and precision")
    for option, folders in (("--cases", request.case_folders), ("--inputs", request.input_folders)):
        for folder in folders:
            if not folder.is_dir():
                raise BadInput(f"{option} {folder}: no such folder")
    _check_module_names(request.case_folders)
    for_cases = (request.keyword, request.case_ids, request.case_folders, request.input_folders, request.inject)
    if request.command and any(for_cases):
        raise BadInput(
            f"the command {request.command[0]!r} replaces the cases, so -k, --case, --cases, --inputs "
            "and --inject do not go with it"
        )
    if request.inject and not Path(request.inject.rpartition(":")[0]).is_file():
        raise BadInput(f"--inject {request.inject}: expected FILE:FUNCTION, with a file that exists")
    (request.out / "results").mkdir(parents=True, exist_ok=True)
    if not os.access(request.out, os.W_OK):
        raise BadInput(f"--out {request.out}: the folder is read-only")
    read_runs(request.out)  # they will be in the report


def _check_module_names(folders: Sequence[Path]) -> None:
    """pytest imports cases by name, and a clash would be blamed on the stack."""
    taken = {"cases": "the harness's own cases", "harness": "the harness"}
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        is_package = (folder / "__init__.py").exists()
        for path in [folder] if is_package else sorted(folder.glob("test_*.py")):
            if path.stem in taken:
                raise BadInput(f"--cases: {path} has the same module name as {taken[path.stem]}; rename it")
            taken[path.stem] = str(path)


def _command_for(stack: str) -> list[str]:
    """Whoever came through nox may have no ``harness`` command."""
    return ["nox", "-s", stack, "--"] if "nox" in sys.modules else ["harness", "run", f"--stack={stack}"]


def choose_stacks(
    names: Sequence[str], matrix_file: Path | None, requirements: Sequence[str], tags: Sequence[str] = ()
) -> list[Cell]:
    matrix = Matrix.load(matrix_file)
    shared = [f"--matrix={matrix_file}"] if matrix_file else []
    return [
        cell_of(matrix.find(name), [*_command_for(name), *shared], requirements)
        for name in matrix.select(names, tags, this_machine())
    ]


def cell_of(source: Spec | Interpreter | Pasted, rerun: Sequence[str], requirements: Sequence[str]) -> Cell:
    extra = [checked_requirement(requirement, Path.cwd()) for requirement in requirements]
    shown = [f"--with={without_credentials(requirement)}" for requirement in requirements]
    return Cell(source.with_requirements(extra), [*rerun, *shown])


def run_and_report(cells: Sequence[Cell], request: RunRequest, slurm: Resources | None = None) -> list[StackRun]:
    """The report covers the whole output folder, and is written however the run ends."""
    try:
        with progress_bars() as bars:
            progress_of = functools.partial(StackProgress, bars)
            return (
                run_on_slurm(cells, request, slurm, progress_of) if slurm else run_locally(cells, request, progress_of)
            )
    finally:
        if not (request.resume and _is_report_current(request.out)) and (runs := read_runs(request.out)):
            write_report(runs, request.out)


def _is_report_current(out: Path) -> bool:
    page, results = out / "index.html", (out / "results").glob("*.jsonl")
    return page.exists() and all(path.stat().st_mtime_ns < page.stat().st_mtime_ns for path in results)


def show(runs: Sequence[StackRun], out: Path, remark: str | None, *, as_json: bool) -> None:
    summaries, terminal = [Summary(run) for run in runs], console(stderr=as_json)
    print_report(terminal, summaries)
    for line in filter(None, [remark, f"Report: {out / 'index.html'}"]):
        terminal.print(text(line), soft_wrap=True)
    if as_json:
        print(json.dumps(json_report.as_json(summaries)))
