"""Defines the options of ``harness doctor``."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from harness.cli.options import Json, Many, MatrixFile
from harness.common.errors import BadInput, NotRun

if TYPE_CHECKING:
    from harness.commands.doctor.live import Examination
    from harness.commands.doctor.solving.request import SolveOptions, SolveRequest
    from harness.commands.doctor.solving.solver import Solution

_COMMAND = "harness.doctor.command"


class DoctorCommand(TyperCommand):
    """Tells the FILE from the COMMAND, by the ``--`` between them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            ctx.meta[_COMMAND], args = tuple(args[args.index("--") + 1 :]), args[: args.index("--")]
        return super().parse_args(ctx, args)


def doctor(
    context: typer.Context,
    file: Annotated[
        Path | None, Argument(metavar="[FILE|-] [-- COMMAND]", help="A pasted report or list of versions.")
    ] = None,
    stack: Annotated[str | None, Option(metavar="STACK", help="With no FILE, examine this. Default: current.")] = None,
    matrix: MatrixFile = None,
    all_: Annotated[
        bool, Option("--all", help="Show every note that the versions match, and a working stack.")
    ] = False,
    solve: Annotated[
        bool, Option("--solve", help="Rebuild the environment elsewhere, and find the smallest change that mends it.")
    ] = False,
    keep: Annotated[Many, Option(metavar="PACKAGE", help="With --solve, do not move this.")] = None,
    metric: Annotated[
        str | None, Option(metavar="REGEX", help="With --solve, the number that this finds in the output has changed.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="DIR", help="With --solve, the command must give what `diff --save` kept here.")
    ] = None,
    yes: Annotated[
        bool, Option("--yes", help="With --solve, agree to source builds, guessed names and many torches.")
    ] = False,
    json: Json = False,
) -> None:
    """Say what an error means, what does not fit in an environment, and what mends it.

    With no FILE it examines the current environment, and exits 1 if it finds a problem.
    With --solve it exits 1 if it proves no fix, and 125 if the environment cannot be rebuilt.

    \b
    Examples:
      harness doctor
      python -m k2.version | harness doctor -
      harness doctor report.txt --solve -- python transcribe.py
      harness doctor --solve --keep numpy -- python train.py
    """
    from harness.cli.display import print_lines, show
    from harness.commands.doctor.diagnosis import Diagnosis
    from harness.commands.doctor.output import DoctorOutput

    command = context.meta.get(_COMMAND, ())
    if not (solve or file) and len(command) == 1:  # as ever, -- may also protect the name of a file
        file, command = Path(command[0]), ()
    if file and stack:
        raise BadInput("doctor takes a FILE to read or a --stack to examine, not both")
    if not solve and (yes or keep or metric or baseline or command):
        raise BadInput("--yes, --keep, --metric, --baseline and a command go with --solve")
    options = _options(command, keep or [], metric, baseline) if solve else None
    if file:
        diagnosis = Diagnosis.of_file(file, shows_all=all_)
    else:
        found = _examine(stack or "current", matrix)
        diagnosis = Diagnosis.of(found.dump, found.faults, shows_all=all_).with_evidence()
        arguments = [f"--{name}={value}" for name, value in (("stack", stack), ("matrix", matrix)) if value]
        diagnosis = dataclasses.replace(diagnosis, arguments=arguments)
    diagnosed = DoctorOutput(diagnosis, is_live=not file, is_solving=solve)
    if not options:
        show(diagnosed, as_json=json)
    print_lines(diagnosed.lines(), stderr=json)  # now, since the search takes minutes and may ask a question

    from harness.commands.doctor.solving.output import SolveOutput
    from harness.commands.doctor.solving.request import SolveRequest
    from harness.commands.doctor.solving.solver import Solution

    if file:
        request = SolveRequest.of_paste(diagnosis, file)
    elif command or found.failed:
        request = SolveRequest.of_live(found, has_command=bool(command))
    else:
        healthy = Solution("healthy", "Every import works. If a command fails, give it after --.")
        show(SolveOutput(diagnosed, healthy), as_json=json)
    show(SolveOutput(diagnosed, _solve(request, options, yes=yes), request.installer), as_json=json)


def _options(command: tuple[str, ...], keep: list[str], metric: str | None, baseline: Path | None) -> SolveOptions:
    from harness.commands.diff.baseline import read_baseline
    from harness.commands.diff.sides import Script
    from harness.commands.doctor.solving.request import SolveOptions
    from harness.runner.validation import compile_pattern
    from harness.stacks.pastes.names import usual_name

    if (metric or baseline) and not command:
        raise BadInput("--metric and --baseline need a command, after --")
    if metric and baseline:
        raise BadInput("a baseline has its own metrics, so --metric does not go with it")
    if re.match(r"\S*/python[\d.]* |(uv|poetry|pixi|pdm|conda|mamba|micromamba) run ", " ".join(command)):
        raise BadInput(
            f"{command[0]} would not run in the rebuilt environment. Begin the command with plain `python`, "
            "and name the environment with --stack PYTHON if it is not the active one"
        )
    reference = read_baseline(baseline, Script(command)) if baseline else None
    return SolveOptions(command, tuple(map(usual_name, keep)), compile_pattern(metric, "--metric"), reference)


def _examine(stack: str, matrix: Path | None) -> Examination:
    from harness.commands.doctor.live import examine
    from harness.stacks.specs.matrix import Matrix

    try:
        return examine(Matrix.load(matrix).find(stack))
    except NotRun as obstacle:
        raise BadInput(str(obstacle)) from None


def _solve(request: SolveRequest, options: SolveOptions, *, yes: bool) -> Solution:
    from harness.commands.doctor.solving.solver import solve
    from harness.commands.replay.consent import require_consent
    from harness.common.output import printable

    def ask(what: str) -> bool:
        try:
            require_consent(what, yes=yes)
        except BadInput:
            return False
        return True

    # Plain lines, since a question may come between them.
    return solve(request, options, lambda message: typer.echo(printable(message), err=True), ask)
