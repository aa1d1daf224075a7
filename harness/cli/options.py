"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout, and all else on stderr.")]
MatrixFile = Annotated[
    Path | None,
    typer.Option("--matrix", envvar="HARNESS_MATRIX", metavar="FILE", help="Replace or extend the built-in stacks."),
]
With = Annotated[
    list[str] | None, typer.Option("--with", metavar="REQUIREMENT", help="Add this to every stack. Repeatable.")
]
Tags = Annotated[list[str] | None, typer.Option("-t", "--tag", metavar="TAG", help="The stacks with this tag.")]
Stacks = Annotated[
    list[str] | None,
    typer.Option(
        "--stack",
        metavar="STACK",
        help="A name in the matrix, 'current', a path to a Python, python=3.10,torch=1.13.1,k2=1.23.4, "
        "or a file of requirements or pasted versions. Repeatable. Default: the matrix's default stacks.",
    ),
]
