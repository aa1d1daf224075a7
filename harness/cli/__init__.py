"""The ``harness`` command. Each command imports its machinery late, so that ``--help`` is quick."""

from __future__ import annotations

import contextlib
import gc
import json
import logging
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import typer
from typer.core import TyperGroup

from harness import __version__
from harness.cli import bisect, bundle, compare, diff, doctor, inspect, locate, reduce, replay, report, run, stacks
from harness.cli.map import map_
from harness.cli.streams import safe_streams
from harness.common.errors import BAD_USAGE, INTERRUPTED, UNTESTED, BadInput, NotRun
from harness.common.output import printable
from harness.common.redaction import remember_arguments
from harness.common.system.hardware import STAND_IN_NOTICE, this_machine

_BROKEN_PIPE = 141  # as a shell reports SIGPIPE
_VERBOSE = "List every stage, and show each command that is run, and where its output went."
_SECTIONS = {
    "Check an environment, or an upgrade": ("run", "diff", "map", "report"),
    "Find out why it broke": ("doctor", "bisect", "locate"),
    "Report a failure": ("reduce", "bundle", "replay"),
    "Look at saved data": ("inspect", "compare"),
    "Manage what is installed": ("stacks",),
}


class _Commands(TyperGroup):
    """Lists the commands by what a user wants to do."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(8), self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_Commands,
    help="Which versions of torch, CUDA, Numba and k2 work together?\n\nExample: harness run --depth quick",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("doctor", cls=doctor.DoctorCommand)(doctor.doctor)
app.command("map")(map_)
app.command("diff", cls=diff.DiffCommand)(diff.diff)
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
    """Run a command and give its exit code. A bug in the harness never gives 1, which means a regression."""
    if arguments is None:
        arguments = sys.argv[1:]
    arguments = list(arguments)
    remember_arguments(arguments)
    gc.set_threshold(100_000)  # what a command reads lives to its end, and the search for garbage took a third of it
    with safe_streams():
        return _run(arguments)


def _run(arguments: list[str]) -> int:
    root = typer.main.get_command(app)
    _share_option(root, next(option for option in root.params if "--verbose" in option.opts))
    try:
        with _stopping_in_order():
            root(arguments, prog_name="harness")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # typer and rich would exit with 1
            return _BROKEN_PIPE
        if isinstance(stop.code, int):
            return stop.code
        return INTERRUPTED
    except BadInput as error:
        return _refuse(str(error), arguments)
    except OSError as error:  # a full disk, a read-only folder
        if error.filename:
            return _refuse(f"{error.filename}: {error.strerror}", arguments)
        return _refuse(str(error), arguments)
    except NotRun as obstacle:
        return _refuse(str(obstacle), arguments, UNTESTED)
    except Exception as error:
        traceback.print_exc()
        return _refuse(f"the harness itself failed, so there is no verdict: {error!r}", arguments, UNTESTED)
    finally:
        if not {"inspect", "compare", "report"} & set(arguments[:2]) and this_machine().has_stand_in_gpu:
            print(STAND_IN_NOTICE, file=sys.stderr)
    return 0


@contextlib.contextmanager
def _stopping_in_order() -> Iterator[None]:
    """Let SIGTERM, which CI sends, stop a command as Ctrl-C does. Then exit by that signal, as CI expects."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` and others send it twice
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, before) == signal.SIG_IGN:
            print("stopped by SIGTERM", file=sys.stderr, flush=True)
            signal.raise_signal(signal.SIGTERM)


def _refuse(message: str, arguments: list[str], code: int = BAD_USAGE) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    if "--json" in arguments[: (*arguments, "--").index("--")]:
        print(json.dumps({"error": message}))
    return code
