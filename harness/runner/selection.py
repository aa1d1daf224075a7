"""Turns the stacks that a user names into jobs."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from harness.common.errors import NotRun
from harness.common.output import printable
from harness.common.system.hardware import this_machine
from harness.runner.job import StackJob
from harness.stacks.files.reading import StackFile
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.prepare import locked
from harness.stacks.spec import Interpreter, Spec, checked_requirement
from harness.stacks.specs.matrix import NO_GPU, Matrix

_CAUSE_WIDTH = 110


def _command_for(stack: str) -> list[str]:
    """Give the command that runs this stack again. Whoever came through nox may have no ``harness`` command."""
    if "nox" in sys.modules:
        return ["nox", "-s", stack, "--"]
    return ["harness", "run", f"--stack={stack}"]


def choose_stacks(
    names: Sequence[str], matrix_file: Path | None, requirements: Sequence[str], tags: Sequence[str] = ()
) -> list[StackJob]:
    matrix = Matrix.load(matrix_file)
    shared = [f"--matrix={matrix_file}"] if matrix_file else []
    chosen = matrix.select(names, tags, this_machine())
    if not (names or tags):
        chosen = [name for name in chosen if not _is_left_out(matrix.stacks[name])]
    return [job_of(matrix.find(name), [*_command_for(name), *shared], requirements) for name in chosen]


def _is_left_out(spec: Spec) -> bool:
    """Say whether an optional default stack does not resolve, as behind a firewall, and tell the user."""
    if NO_GPU not in spec.tags or "default" in spec.tags:
        return False
    try:
        locked(spec, lambda _: None)
    except NotRun as obstacle:
        cause = textwrap.shorten(str(obstacle), _CAUSE_WIDTH, placeholder=" ...")
        print(printable(f"{spec.name}: left out, and not tested: {cause}"), file=sys.stderr)
        return True
    return False


def job_of(
    source: Spec | Interpreter | StackFile | Pasted, rerun: Sequence[str], requirements: Sequence[str]
) -> StackJob:
    extra = [checked_requirement(requirement, Path.cwd()) for requirement in requirements]
    shown = [f"--with={requirement}" for requirement in requirements]
    return StackJob(source.with_requirements(extra), [*rerun, *shown])
