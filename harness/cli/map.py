"""Defines the options of ``harness map``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli import slurm_options as slurm
from harness.cli.options import Json, Many, Targets, With

Text = str | None


def map_(
    command: Annotated[Many, Argument(metavar="[-- COMMAND]", help="Run this in place of the checks.")] = None,
    vary: Annotated[
        Many, Option(metavar="PACKAGE[RANGE]", help="An axis: a package, python or cuda. Repeatable.")
    ] = None,
    with_: With = None,
    python: Annotated[Text, Option(metavar="X", help="Default: for each cell, one that suits it.")] = None,
    channel: Annotated[Text, Option(metavar="C", help="Take the releases from this conda channel.")] = None,
    all_: Annotated[bool, Option("--all", help="Measure every cell, and infer none.")] = False,
    case: Annotated[Many, Option(metavar="ID", help="Run only this case, or test of COMMAND. Repeatable.")] = None,
    target: Targets = None,
    depth: Annotated[Literal["quick", "standard", "deep"], Option(help="How much of the checks to run.")] = "standard",
    timeout: Annotated[
        float | None, Option(min=0.1, max=1e6, metavar="S", help="Seconds per computation (300) or command (no limit).")
    ] = None,
    jobs: Annotated[int, Option("-j", "--jobs", min=1, metavar="N", help="Cells side by side.")] = 1,
    resume: Annotated[bool, Option("--resume", help="Keep a finished table's cells, and run what is missing.")] = False,
    executor: slurm.Executor = "local",
    partition: slurm.Partition = None,
    gpus: slurm.Gpus = None,
    time: slurm.Minutes = 60,
    mem: slurm.Memory = "8G",
    cpus: slurm.Cpus = 2,
    sbatch: slurm.Sbatch = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the table and the report go.")] = Path("harness-out"),
    json: Json = False,
) -> None:
    """Draw the table of which releases work together, or find a project's true bounds.

    Without --vary, the first --with is the project. Exits 1 if a bound that it declares is false,
    125 if a cell could not be tested, and otherwise 0: a broken cell is an answer.

    \b
    Examples:
      harness map --vary 'numba>=0.56' --vary 'numpy>=1.22' -- python check.py
      harness map --with . -- python -m pytest
    """
    from harness.cli.display import progress_of_stacks, show
    from harness.commands.map.mapping import MapRequest, make_map
    from harness.runner.request import RunRequest
    from harness.runner.subject import Cases
    from harness.runner.validation import choose_subject
    from harness.stacks.spec import Spec

    selected = Cases(targets=tuple(target or ()), timeout=timeout, depth=depth, ids=tuple(case or ()))
    shared = {"python": python, "channel": channel, "packages": with_}
    request = MapRequest(
        RunRequest(choose_subject(command or (), selected), out, resume=resume, jobs=jobs),
        Spec.from_table("map", {key: value for key, value in shared.items() if value}, Path.cwd()),
        vary or (),
        every_cell=all_,
        slurm=slurm.resources_of(executor, partition, gpus, time, mem, cpus, sbatch),
    )
    with progress_of_stacks() as progress_of:
        output = make_map(request, progress_of)
    show(output, as_json=json)
