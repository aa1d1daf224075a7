"""Defines the options of ``harness bisect``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from harness.cli.options import Json, Many, MatrixFile, Targets, With

Text = str | None


def bisect(
    command: Annotated[Many, Argument(metavar="[-- COMMAND]", help="The test. It is good if it exits 0.")] = None,
    package: Annotated[Text, Option(metavar="P", help="Search this package's releases.")] = None,
    good: Annotated[Text, Option(metavar="V|DATE", help="Where it works. Default: search back for one.")] = None,
    bad: Annotated[Text, Option(metavar="V|DATE", help="Where it fails.")] = None,
    good_env: Annotated[Path | None, Option(metavar="FILE", help="A freeze, lock, paste or results file.")] = None,
    bad_env: Annotated[Path | None, Option(metavar="FILE", help="The same, of where it fails.")] = None,
    stack: Annotated[Many, Option(metavar="STACK", help="Search these, from a good one to a bad one.")] = None,
    matrix: MatrixFile = None,
    python: Annotated[Text, Option(metavar="X", help="Default: one that suits both ends.")] = None,
    channel: Annotated[Text, Option(metavar="C", help="Search this conda channel, such as conda-forge.")] = None,
    with_: With = None,
    case: Annotated[Text, Option(metavar="ID", help="The test is this case, or this known issue's probe.")] = None,
    cases: Annotated[list[Path] | None, Option(metavar="DIR", help="Where your own cases are.")] = None,
    inputs: Annotated[list[Path] | None, Option(metavar="DIR", help="Saved inputs that the case takes.")] = None,
    target: Targets = None,
    depth: Annotated[Literal["quick", "standard", "deep"], Option(help="How much of the case to run.")] = "standard",
    seed: Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Seed of the case's inputs.")] = 0,
    match: Annotated[Text, Option(metavar="REGEX", help="What counts as bad. Default: the bad end's failure.")] = None,
    metric: Annotated[Text, Option(metavar="REGEX", help="Judge by the number that this finds in the output.")] = None,
    tolerance: Annotated[
        float | None, Option(metavar="X", help="With --metric, a relative change that is none. Default: 0.001.")
    ] = None,
    timeout: Annotated[
        float | None, Option(min=0.1, max=1e6, metavar="S", help="A hang. Default: ten times the good end, or 30.")
    ] = None,
    find_fix: Annotated[bool, Option("--find-fix", help="Go on to the first release that is good again.")] = False,
    override: Annotated[bool, Option("--override", help="Install releases that metadata forbids.")] = False,
    repeats: Annotated[int, Option(min=1, metavar="N", help="Runs in which the bad end must fail once.")] = 25,
    cache_limit: Annotated[
        float | None, Option(min=0, metavar="GB", help="Keep all that searches write under this. Default: up to 20.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not resume an interrupted search.")] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where bisect.md goes.")] = Path("harness-out"),
    json: Json = False,
) -> None:
    """Find the release that broke a case or a command.

    Give --package with two versions, two dates with --with, two environments, or a list of stacks.
    Exits 0 if it is found, and 1 if the answer is a range or there is none.

    \b
    Examples:
      harness bisect --package numba --good 0.53.1 --bad 0.56.4 --case numba-list-grid
      harness bisect --good 2023-11-10 --bad 2023-11-28 --with pytorch-lightning -- python train.py
    """
    from harness.cli.display import show
    from harness.commands.bisect import bisector
    from harness.common.output import printable
    from harness.runner.subject import Cases
    from harness.runner.validation import choose_subject

    selected = Cases(
        targets=tuple(target or ()),
        timeout=timeout,
        depth=depth,
        seed=seed,
        ids=(case,) if case else (),
        folders=tuple(cases or ()),
        inputs=tuple(inputs or ()),
    )
    options = bisector.BisectOptions(
        package=package,
        good=good,
        bad=bad,
        good_env=good_env,
        bad_env=bad_env,
        stacks=tuple(stack or ()),
        matrix=matrix,
        python=python,
        requirements=tuple(with_ or ()),
        match=match,
        metric=metric,
        tolerance=tolerance,
        find_fix=find_fix,
        override=override,
        repeats=repeats,
        cache_gigabytes=cache_limit,
        fresh=fresh,
        out=out,
        channel=channel,
    )

    def say(text: str) -> None:
        typer.echo(printable(" ".join(text.split())), err=True)

    show(bisector.bisect(choose_subject(command or (), selected), options, say), as_json=json)
