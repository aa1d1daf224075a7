"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Many = list[str] | None
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout, and all else on stderr.")]
MatrixFile = Annotated[
    Path | None,
    typer.Option("--matrix", envvar="HARNESS_MATRIX", metavar="FILE", help="Replace or extend the built-in stacks."),
]
Inject = Annotated[str | None, typer.Option(metavar="FILE:FUNCTION", hidden=True, help="Inject a fault.")]
Yes = Annotated[bool, typer.Option("--yes", help="Agree to run the code, and install the packages, that FILE names.")]
OneTarget = Annotated[str | None, typer.Option(metavar="T", help="Where to compute, such as cpu or cuda:0.")]
Targets = Annotated[Many, typer.Option(metavar="T", help="Where to compute, such as cpu or cuda:0. Repeatable.")]
With = Annotated[Many, typer.Option("--with", metavar="REQUIREMENT", help="Add this to each stack. Repeatable.")]
Tags = Annotated[Many, typer.Option("-t", "--tag", metavar="TAG", help="The stacks with this tag.")]
Stacks = Annotated[
    Many,
    typer.Option(
        "--stack",
        metavar="STACK",
        help="A name in the matrix, 'current', a path to a Python, python=3.10,torch=1.13.1,k2=1.23.4, "
        "or a file of requirements or pasted versions. Repeatable. Default: the matrix's default stacks.",
    ),
]
