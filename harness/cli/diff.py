"""Defines the options of ``harness diff``."""

from __future__ import annotations

import argparse
import contextlib
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from harness.cli.file_options import finite
from harness.cli.options import Inject, Json, Many, MatrixFile, With
from harness.common.errors import BadInput

_OUT = Path("harness-out")


class DiffCommand(TyperCommand):
    """Withdraws the folder's last verdict when a comparison reaches none, even because of a mistyped option."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        self._arguments = arguments[: [*arguments, "--"].index("--")]
        with self._withdrawing():
            return super().parse_args(context, arguments)

    def invoke(self, context: Any) -> Any:
        with self._withdrawing():
            return super().invoke(context)

    @contextlib.contextmanager
    def _withdrawing(self) -> Iterator[None]:
        try:
            yield
        except typer.Exit:
            raise
        except Exception as refusal:
            from harness.commands.diff.folder import withdraw_verdict

            parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
            parser.add_argument("--out", type=Path, nargs="?", default=_OUT, const=_OUT)
            with contextlib.suppress(BadInput, OSError):  # the refusal is the error to report
                withdraw_verdict(parser.parse_known_args(self._arguments)[0].out, str(refusal))
            raise


def _finite_if_given(value: float | None) -> float | None:
    if value is None:
        return None
    return finite(value)


def _command(words: Sequence[str]) -> tuple[str, ...]:
    from harness.commands.locate.tracing_run import as_command

    if not words:
        return ()
    return as_command(words)


def _words_of_versus(text: str | None) -> list[str]:
    if text is None:
        return []
    if not text.strip():
        raise BadInput("--versus needs a command")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise BadInput(f"--versus: {error} in {text!r}") from None


def diff(
    command: Annotated[Many, Argument(metavar="[-- COMMAND]", help="Your script. Default: our checks.")] = None,
    stack: Annotated[
        Many, Option("--stack", metavar="STACK", help="Twice: the old one, then the new one. Default: current.")
    ] = None,
    matrix: MatrixFile = None,
    with_: With = None,
    target: Annotated[Many, Option(metavar="T", help="Once or twice. On one stack, the default is cpu, cuda.")] = None,
    versus: Annotated[
        str | None, Option(metavar="'COMMAND'", help="What the second side runs, such as the compiled model.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="DIR", help="Record one side as a baseline.")] = None,
    baseline: Annotated[Path | None, Option(metavar="DIR", help="Compare one side with this baseline.")] = None,
    tolerance: Annotated[
        float | None,
        Option(min=0, max=0.99, metavar="X", callback=_finite_if_given, help="Relative error. Default: measured."),
    ] = None,
    metric: Annotated[Many, Option(metavar="REGEX", help="Compare the numbers that this finds. Repeatable.")] = None,
    ignore: Annotated[Many, Option(metavar="PATTERN", help="A module, FILE or FILE:KEY to leave out.")] = None,
    max_slowdown: Annotated[
        float | None,
        Option(min=1.1, metavar="X", callback=_finite_if_given, help="Fail if a layer takes over X times as long."),
    ] = None,
    max_memory: Annotated[
        float | None,
        Option(min=1.1, metavar="X", callback=_finite_if_given, help="Fail if a layer needs over X times the memory."),
    ] = None,
    blame: Annotated[bool, Option("--blame", help="Bisect the packages that differ, down to the release.")] = False,
    timeout: Annotated[float | None, Option(min=0.1, max=1e6, metavar="S", help="Seconds for each run.")] = None,
    keyword: Annotated[str | None, Option("-k", metavar="EXPR", help="Our checks: select as pytest does.")] = None,
    depth: Annotated[Literal["quick", "standard", "deep"], Option(help="Our checks: how much to run.")] = "standard",
    expectations: Annotated[Path | None, Option(metavar="FILE", help="Our checks: failures to accept.")] = None,
    inject: Inject = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where diff.html and diff.md go.")] = _OUT,
    json: Json = False,
) -> None:
    """Say whether your script gives the same numbers on two stacks, on two targets, or as a baseline.

    It compares each module's outputs and gradients, k2's lattices, and what the script prints and writes.
    It names the first layer that departs, and those that have become slower or larger. With no command it
    runs our checks on both stacks, and gates. Exits 0 if they are equal, 1 if they differ or the script
    fails or differs from itself, 2 on bad usage, and 125 if something could not be run or compared.

    \b
    Examples:
      harness diff -- python train.py --exp-dir {tmp}
      harness diff --stack old.lock --stack new.lock --blame -- python decode.py {tmp}
      harness diff --versus 'python decode.py --compile' -- python decode.py
      harness diff --save baseline -- python train.py
    """
    from harness.cli.display import progress_of_stacks, show
    from harness.commands.diff.growth import Limits
    from harness.commands.diff.request import DiffRequest, diff_checks, diff_script, save_checks
    from harness.report.output import Output
    from harness.runner.subject import Cases

    request = DiffRequest(
        command=_command(command or ()),
        checks=Cases(tuple(target or ()), timeout, depth, keyword=keyword, inject=inject),
        out=out,
        stacks=tuple(stack or ()),
        matrix=matrix,
        requirements=tuple(with_ or ()),
        save=save,
        baseline=baseline,
        tolerance=tolerance,
        metrics=tuple(metric or ()),
        ignored=tuple(ignore or ()),
        expectations=expectations,
        blame=blame,
        versus=_command(_words_of_versus(versus)),
        limits=Limits(max_slowdown, max_memory),
    )
    request.validate()
    output: Output
    with progress_of_stacks() as progress_of:
        if command:
            output = diff_script(request, progress_of)
        elif save:
            output = save_checks(request, progress_of)
        else:
            output = diff_checks(request, progress_of)
    show(output, as_json=json)
