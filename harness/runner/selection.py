"""Turns the stacks that a user names into jobs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from harness.common.system.hardware import this_machine
from harness.runner.job import StackJob
from harness.stacks.matrix import Matrix
from harness.stacks.pasted import Pasted
from harness.stacks.spec import Interpreter, Spec, checked_requirement


def _command_for(stack: str) -> list[str]:
    """Give the command that runs this stack again. Whoever came through nox may have no ``harness`` command."""
    return ["nox", "-s", stack, "--"] if "nox" in sys.modules else ["harness", "run", f"--stack={stack}"]


def choose_stacks(
    names: Sequence[str], matrix_file: Path | None, requirements: Sequence[str], tags: Sequence[str] = ()
) -> list[StackJob]:
    matrix = Matrix.load(matrix_file)
    shared = [f"--matrix={matrix_file}"] if matrix_file else []
    return [
        job_of(matrix.find(name), [*_command_for(name), *shared], requirements)
        for name in matrix.select(names, tags, this_machine())
    ]


def job_of(source: Spec | Interpreter | Pasted, rerun: Sequence[str], requirements: Sequence[str]) -> StackJob:
    extra = [checked_requirement(requirement, Path.cwd()) for requirement in requirements]
    shown = [f"--with={requirement}" for requirement in requirements]
    return StackJob(source.with_requirements(extra), [*rerun, *shown])
