"""Refuses a bad request before any stack is built."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.records.journal import read_runs
from harness.common.records.target import choose_targets
from harness.common.system.hardware import this_machine
from harness.runner.request import RunRequest


def compile_pattern(match: str | None, option: str = "--match") -> re.Pattern[str] | None:
    try:
        return None if match is None else re.compile(match)
    except re.error as error:
        raise BadInput(f"{option} {match!r} is no regular expression: {error}") from None


def one_target(name: str | None) -> str | None:
    if name is None:
        return None
    target = choose_targets([name], len(this_machine().gpus))[0]
    if target.mode or target.device == "fake-device":
        raise BadInput(f"target {target} is for cases only: a script sets its own device and precision")
    return str(target)


def check_fault(inject: str | None) -> None:
    if inject and not Path(inject.rpartition(":")[0]).is_file():
        raise BadInput(f"--inject {inject}: expected FILE:FUNCTION, with a file that exists")


def validate(request: RunRequest) -> None:
    """Refuse whatever can be refused before a stack is built."""
    for target in choose_targets(request.targets, len(this_machine().gpus)):
        if request.command and (target.mode or target.device == "fake-device"):
            raise BadInput(f"target {target} is for cases only: a command sets its own device and precision")
    for option, folders in (("--cases", request.case_folders), ("--inputs", request.input_folders)):
        for folder in folders:
            if not folder.is_dir():
                raise BadInput(f"{option} {folder}: no such folder")
    _check_module_names(request.case_folders)
    for_cases = (request.keyword, request.case_folders, request.input_folders, request.explore, request.inject)
    if request.command and any(for_cases):
        raise BadInput(
            f"the command {request.command[0]!r} replaces the cases, so -k, --cases, --inputs, --explore "
            "and --inject do not go with it"
        )
    check_fault(request.inject)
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
