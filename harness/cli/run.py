"""Defines the options of ``harness run``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli import slurm_options as slurm
from harness.cli.options import Inject, Json, Many, MatrixFile, Stacks, Tags, Targets, With
from harness.common.errors import BadInput
from harness.common.records.stack import MOST_MINUTES_OF_EXPLORING


def run(
    command: Annotated[Many, Argument(metavar="[-- COMMAND]", help="Run this in place of the cases.")] = None,
    stack: Stacks = None,
    tag: Tags = None,
    matrix: MatrixFile = None,
    with_: With = None,
    target: Targets = None,
    keyword: Annotated[str | None, Option("-k", metavar="EXPR", help="Select cases as pytest's -k does.")] = None,
    case: Annotated[Many, Option(metavar="ID", help="Run only this case, or test of COMMAND. Repeatable.")] = None,
    cases: Annotated[list[Path] | None, Option(metavar="DIR", help="Add your own cases. Repeatable.")] = None,
    inputs: Annotated[list[Path] | None, Option(metavar="DIR", help="Add saved lattices and batches.")] = None,
    match: Annotated[str | None, Option(metavar="REGEX", help="Exit 125, not 1, unless a failure matches.")] = None,
    depth: Annotated[Literal["quick", "standard", "deep"], Option(help="How much to run.")] = "standard",
    seed: Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Seed of the generated inputs.")] = 0,
    explore: Annotated[
        float,
        Option(
            min=0, max=MOST_MINUTES_OF_EXPLORING, metavar="MINUTES", help="After the checks, explore for this long."
        ),
    ] = 0,
    timeout: Annotated[
        float | None,
        Option(
            min=0.1, max=1e6, metavar="S", help="Seconds per computation (300; 1800 at deep) or command (no limit)."
        ),
    ] = None,
    require_gpu: Annotated[bool, Option("--require-gpu", help="Exit 125 unless each stack ran on a GPU.")] = False,
    strict: Annotated[bool, Option("--strict", help="Exit 1 where a stack has a caveat.")] = False,
    exitfirst: Annotated[bool, Option("-x", "--exitfirst", help="Stop each stack at its first failure.")] = False,
    jobs: Annotated[int, Option("-j", "--jobs", min=1, metavar="N", help="Stacks, or cases, side by side.")] = 1,
    resume: Annotated[bool, Option("--resume", help="Keep the results in --out, and run what is missing.")] = False,
    executor: slurm.Executor = "local",
    partition: slurm.Partition = None,
    gpus: slurm.Gpus = None,
    time: slurm.Minutes = 60,
    mem: slurm.Memory = "8G",
    cpus: slurm.Cpus = 2,
    sbatch: slurm.Sbatch = None,
    inject: Inject = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results and the report go.")] = Path("harness-out"),
    json: Json = False,
) -> None:
    """Run the pipeline, or your own command, on each stack and write the report.

    In COMMAND, `python` is the stack's Python and {tmp} is a fresh folder. Exits 0 if all is
    well, 1 if a check failed, 2 on bad usage, and 125 if something could not be tested.

    \b
    Examples:
      harness run --stack python=3.10,torch=1.13.1,k2=1.23.4 --depth quick
      harness run --with lhotse -- python -m pytest my_tests/
    """
    from harness.cli.display import progress_of_stacks, show
    from harness.report.files import run_and_report
    from harness.report.summary import Summary
    from harness.report.terminal import RunOutput
    from harness.runner.exit_code import exit_code
    from harness.runner.request import RunRequest
    from harness.runner.selection import choose_stacks
    from harness.runner.subject import Cases
    from harness.runner.validation import choose_subject, compile_pattern, validate

    selected = Cases(
        targets=tuple(target or ()),
        timeout=timeout,
        depth=depth,
        seed=seed,
        explore=explore,
        keyword=keyword,
        ids=tuple(case or ()),
        folders=tuple(cases or ()),
        inputs=tuple(inputs or ()),
        inject=inject,
        exit_first=exitfirst,
    )
    request = RunRequest(choose_subject(command or (), selected), out, resume=resume, jobs=jobs)
    pattern = compile_pattern(match)
    validate(request)
    chosen = choose_stacks(stack or [], matrix, with_ or [], tag or [])
    resources = slurm.resources_of(executor, partition, gpus, time, mem, cpus, sbatch)
    if executor == "slurm" and explore >= time:
        raise BadInput(f"--explore {explore:g} does not fit into a job of {time} minutes; raise --time")
    with progress_of_stacks() as progress_of:
        runs = run_and_report(chosen, request, progress_of, resources)
    code, why = exit_code(runs, match=pattern, strict=strict, require_gpu=require_gpu)
    last_lines = [line for line in (why, f"Report: {out / 'index.html'}") if line]
    show(RunOutput([Summary(stack_run) for stack_run in runs], code, last_lines), as_json=json)
