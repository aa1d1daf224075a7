"""``harness locate``."""

from __future__ import annotations

from json import dumps
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.options import Inject, Json, MatrixFile, With
from harness.common.errors import NotRun


def locate(
    script: Annotated[list[str], Argument(metavar="-- SCRIPT [ARG]...", help="A Python file, or a command.")],
    stack: Annotated[str, Option("--stack", metavar="STACK", help="Where the script runs.")] = "current",
    matrix: MatrixFile = None,
    with_: With = None,
    target: Annotated[str | None, Option(metavar="T", help="cpu hides the GPUs, and cuda:N leaves one.")] = None,
    against: Annotated[str | None, Option(metavar="STACK", help="Compare with this stack, not with float64.")] = None,
    allow_nan: Annotated[bool, Option("--allow-nan", help="Look only for wrong values.")] = False,
    timeout: Annotated[float | None, Option(min=0.1, max=1e6, metavar="S", help="Stop the script after this.")] = None,
    inject: Inject = None,
    out: Annotated[Path, Option(metavar="DIR", help="Its inputs go into DIR/located.")] = Path("harness-out"),
    json: Json = False,
) -> None:
    """Name the first torch or k2 operation in your script that is wrong or makes a NaN.

    Each one, in backward passes and in workers too, is checked against the CPU at higher precision.
    The script is stopped at the first finding. Exits 0 if none is wrong, 1 if one is or the script
    fails, 2 on bad usage, and 125 if nothing could be checked.

    \b
    Examples:
      harness locate -- train.py --max-duration 100
      harness locate --stack torch1.13-k2 --against torch1.12-k2 -- decode.py
      harness locate -- torchrun --nproc_per_node=2 train.py
    """
    from harness.cli.display import StackProgress, console, progress_bars
    from harness.common.records.result import Result
    from harness.common.records.trace import Trace
    from harness.report.terminal_text import text
    from harness.runner.request import RunRequest
    from harness.runner.selection import choose_stacks
    from harness.runner.validation import check_fault, one_target
    from harness.stacks.prepare import prepare
    from harness.triage.locate import setup, tracing_run
    from harness.triage.locate.output import LocateOutput

    target = one_target(target)
    check_fault(inject)
    command = setup.as_command(script)
    request = RunRequest(out / "located", (target,) if target else (), command=command, timeout=timeout, inject=inject)
    (chosen,) = choose_stacks([stack], matrix, with_ or [])
    others = choose_stacks([against], matrix, []) if against else []
    with progress_bars() as bars:
        say = StackProgress(bars, chosen.source.name).say
        try:
            ready = prepare(chosen.source, say)
            other = (
                setup.as_referee(prepare(others[0].source, StackProgress(bars, against or "").say)) if others else None
            )
            say("running, with each operation checked")
            located = tracing_run.locate(ready, request, say, allow_nan=allow_nan, against=other)
        except NotRun as obstacle:
            located = tracing_run.Located(None, Trace(), Result("", target or "cpu", "", reason=str(obstacle)))
    story = LocateOutput(located, stack, target, against, inject)
    console(stderr=json).print(text("\n".join(story.lines())), soft_wrap=True)
    if json:
        print(dumps(story.as_json()))
    raise typer.Exit(story.exit_code)
