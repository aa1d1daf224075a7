"""``harness reduce``: its options."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.file_options import AcousticScale, AuxColumns, Format, Subsampling, finite
from harness.cli.options import Inject, Json, Many, MatrixFile, OneTarget, With, Yes


def reduce(
    file: Annotated[Path, Argument(metavar="FILE", help="A lattice, a batch, a capture, or tensors.")],
    out: Annotated[Path, Option("-o", "--out", metavar="OUT", help="Where the result goes, in the same format.")],
    command: Annotated[Many, Argument(metavar="[-- COMMAND]", help="It fails on FILE, whose place {} takes.")] = None,
    stack: Annotated[str, Option("--stack", metavar="STACK", help="As for run.")] = "current",
    matrix: MatrixFile = None,
    with_: With = None,
    target: OneTarget = None,
    case: Annotated[str | None, Option(metavar="ID", help="The case, or its stage, that fails on FILE.")] = None,
    match: Annotated[str | None, Option(metavar="REGEX", help="Keep this, in place of the whole signature.")] = None,
    timeout: Annotated[
        float, Option(min=0.1, max=1e6, metavar="S", callback=finite, help="Seconds after which a run is a hang.")
    ] = 300,
    repeat: Annotated[int, Option(min=1, metavar="N", help="Tries per candidate, for a flaky failure.")] = 1,
    max_runs: Annotated[int, Option(min=1, metavar="N", help="Stop, resumably, after this many runs.")] = 500,
    resume: Annotated[bool, Option("--resume/--restart", help="Go on from an interrupted reduction.")] = True,
    yes: Yes = False,
    inject: Inject = None,
    subsampling: Subsampling = 4,
    format_: Format = None,
    aux_columns: AuxColumns = None,
    acoustic_scale: AcousticScale = 1.0,
    json: Json = False,
) -> None:
    """Shrink a failing input while it fails in the same way. FILE itself is never changed.

    With neither --case nor COMMAND, a capture runs its own call, and any other file the first
    case that fails on it. Exits 0 with a result that was checked, 1 if FILE does not fail or the
    search did not finish, 2 on bad usage, and 125 if the stack could not be tested.

    \b
    Examples:
      harness reduce lattice.pt -o small.pt --stack torch1.13-k2 -- python decode.py {}
      harness reduce batch.pt -o small.pt --stack torch2.13 --case ctc-loss
    """
    from harness.cli import reduce_steps as steps
    from harness.cli.file_steps import check_output
    from harness.common.formats.lattice_text import TextOptions
    from harness.runner.selection import choose_stacks
    from harness.runner.validation import compile_pattern
    from harness.triage.inspect import Limits
    from harness.triage.reduce.reduction import Effort

    pattern = compile_pattern(match)
    (chosen,) = choose_stacks([stack], matrix, with_ or [])
    document = steps.read(file, TextOptions(format_, aux_columns, acoustic_scale))
    check_output(out, file)
    request = steps.request_for(file, document, tuple(command or ()), case, target, timeout, inject, yes=yes)
    job = steps.Job(file, out, document, request, case, pattern, inject)
    summary = steps.carry_out(job, chosen.source, Effort(max_runs, repeat, resume), Limits(subsampling=subsampling))
    steps.show(summary, as_json=json)
    raise typer.Exit(steps.EXIT_CODES.get(summary["outcome"], 1))
