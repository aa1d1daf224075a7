"""The ``harness`` command. Each command imports its machinery late, so that ``--help`` is quick."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Sequence
from typing import Any

import typer

from harness import __version__
from harness.cli import bisect, bundle, compare, doctor, inspect, locate, reduce, replay, report, run, stacks
from harness.common.errors import BAD_USAGE, INTERRUPTED, BadInput
from harness.common.output import printable
from harness.common.system.hardware import STAND_IN_NOTICE, this_machine

_VERBOSE = "Show each command that is run, and where its output went."
app = typer.Typer(
    help="Which versions of torch, CUDA, Numba and k2 work together?\n\nExample: harness run --depth quick",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("doctor")(doctor.doctor)
app.command("bisect")(bisect.bisect)
app.command("report")(report.report)
app.command("inspect")(inspect.inspect)
app.command("compare")(compare.compare)
app.command("replay")(replay.replay)
app.command("locate")(locate.locate)
app.command("reduce")(reduce.reduce)
app.command("bundle")(bundle.bundle)
app.add_typer(stacks.app, name="stacks")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _log_commands(asked: bool) -> None:
    if asked:
        logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
        logging.getLogger("harness").setLevel(logging.INFO)


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Print the version."),
    verbose: bool = typer.Option(False, "-v", "--verbose", callback=_log_commands, expose_value=False, help=_VERBOSE),
) -> None:
    pass


def _share_option(group: Any, option: Any) -> None:
    for command in getattr(group, "commands", {}).values():
        command.params.append(option)
        _share_option(command, option)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    root = typer.main.get_command(app)
    _share_option(root, next(option for option in root.params if "--verbose" in option.opts))
    try:
        root(arguments, prog_name="harness")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else INTERRUPTED
    except BadInput as error:
        return _refuse(str(error), arguments)
    except OSError as error:  # a full disk, a read-only folder
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error), arguments)
    finally:
        if not {"inspect", "compare", "report"} & set(arguments[:2]) and this_machine().has_stand_in_gpu:
            print(STAND_IN_NOTICE, file=sys.stderr)
    return 0


def _refuse(message: str, arguments: list[str]) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    if "--json" in arguments[: (*arguments, "--").index("--")]:
        print(json.dumps({"error": message}))
    return BAD_USAGE
