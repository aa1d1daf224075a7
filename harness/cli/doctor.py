"""The options and the output of ``harness doctor``."""

from __future__ import annotations

from json import dumps
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.options import Json, MatrixFile
from harness.common.errors import FAILED, FINE, BadInput, NotRun


def doctor(
    file: Annotated[Path | None, Argument(metavar="[FILE|-]", help="A pasted report, log or list of versions.")] = None,
    stack: Annotated[str | None, Option(metavar="STACK", help="With no FILE, examine this. Default: current.")] = None,
    matrix: MatrixFile = None,
    all_: Annotated[
        bool, Option("--all", help="Show every note that the versions match, and a working stack.")
    ] = False,
    json: Json = False,
) -> None:
    """Say what is wrong with an environment, which known issues it may have, and what works.

    With no FILE it examines the current environment, and exits 1 if it finds a problem.

    \b
    Examples:
      harness doctor
      python -m k2.version | harness doctor -
    """
    from harness.common.output import printable
    from harness.stacks.envinfo.reading import read_dump
    from harness.triage.doctor.diagnosis import Diagnosis
    from harness.triage.doctor.output import as_json, lines

    if file and stack:
        raise BadInput("doctor takes a FILE to read or a --stack to examine, not both")
    if file:
        diagnosis = Diagnosis.of(read_dump(file), shows_all=all_)
        if not (diagnosis.dump.facts or diagnosis.known or diagnosis.error):
            raise BadInput(
                f"{'standard input' if str(file) == '-' else file} holds no version and no error. Paste the "
                "traceback, and the output of `pip freeze` or `python -m torch.utils.collect_env`"
            )
    else:
        from harness.stacks.matrix import Matrix
        from harness.triage.doctor.live import examine

        try:
            diagnosis = Diagnosis.of(*examine(Matrix.load(matrix).find(stack or "current")), shows_all=all_)
        except NotRun as obstacle:
            raise BadInput(str(obstacle)) from None
    typer.echo(printable("\n".join(lines(diagnosis))), err=json)
    if json:
        print(dumps(as_json(diagnosis)))
    raise typer.Exit(FAILED if diagnosis.problems and not file else FINE)
