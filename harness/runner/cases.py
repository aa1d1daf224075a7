"""Runs the cases on a stack with pytest, and starts it again whenever a case kills it."""

from __future__ import annotations

import os
import re
import tempfile
import time
from pathlib import Path

from harness.common.errors import BadInput, NotRun
from harness.common.records.journal import Journal, JournalReader
from harness.common.records.result import COLLECTION, Result
from harness.common.records.signature import Failure
from harness.common.system.crash_note import CrashNote
from harness.common.system.hardware import usable_cores
from harness.common.system.injection import INJECT
from harness.common.system.processes import Child, module_command, read_log
from harness.runner.request import Progress, RunRequest
from harness.stacks.stack import Stack

_USAGE_ERROR, _NOTHING_COLLECTED = 4, 5
_SECONDS_TO_EXIT, _GRACE_SECONDS = 120, 5
_LONGEST_TMPDIR = 70  # torch makes sockets in it, whose paths end at 108 bytes


class _Watcher:
    """Passes each new line of the journal on to the progress display."""

    def __init__(self, journal: Journal, progress: Progress) -> None:
        self._reader, self._progress = JournalReader(journal.path), progress
        self._shown = len(self._reader.read().finished)
        self.all_done_at: float | None = None

    def poll(self) -> None:
        run = self._reader.read()
        new = list(run.finished.values())[self._shown :]
        done = len(run.finished.keys() & run.planned.keys())
        for number, result in enumerate(new, done - len(new) + 1):
            self._progress.advance(result, max(0, number), len(run.planned))
        self._shown += len(new)
        if new:
            self.all_done_at = time.monotonic() if 0 < done == len(run.planned) else None


def run_cases(stack: Stack, suite: Path, request: RunRequest, journal: Journal, progress: Progress) -> None:
    watcher = _Watcher(journal, progress)
    while True:
        with tempfile.TemporaryDirectory(prefix="harness-") as folder:
            scratch, log = Path(folder), Path(folder, "pytest.log")
            command = module_command(stack.python, suite, "pytest", *_arguments(suite, request, journal, scratch))
            with Child(command, log, env=_variables(stack, request, scratch)) as child:
                code = _wait(child, watcher, request.timeout or _SECONDS_TO_EXIT)
            journal.drop_torn_line()
            crashed_case, output = CrashNote(scratch).result(code), read_log(log)
        if crashed_case:
            journal.add_result(crashed_case)
        else:
            _account_for_exit(journal, code, output, request)
        watcher.poll()
        if not crashed_case or request.exit_first or not (journal.read().missing or crashed_case.stage == COLLECTION):
            return


def _wait(child: Child, watcher: _Watcher, seconds_to_exit: float) -> int | None:
    """Wait for pytest's exit code, or give None if it lingers after the last case. Each case times itself."""
    while (code := child.wait(0.5)) is None:
        watcher.poll()
        if watcher.all_done_at and time.monotonic() > watcher.all_done_at + seconds_to_exit + _GRACE_SECONDS:
            break
    return code


def _account_for_exit(journal: Journal, code: int | None, output: str, request: RunRequest) -> None:
    """Record or raise what went wrong, if anything, when pytest ended outside any case."""
    usage = re.search(r"^(?:ERROR|Exit|!+ _pytest.outcomes.Exit): (.*?)[ !]*$", output, re.M)
    if code == _USAGE_ERROR and usage:
        raise BadInput(usage[1])
    if code is None or code < 0:
        failure = Failure.of_exit(code, output, timed_out=code is None)
        journal.add_result(Result("pytest, outside any case", "cpu", COLLECTION).failing(failure))
        return
    run = journal.read()
    explained = run.failures and (request.exit_first or not run.missing) and (run.planned or code == 1)
    if not explained and (run.missing or code not in (0, _NOTHING_COLLECTED)):
        raise NotRun(f"pytest itself failed: {Failure.of_exit(code, output, expected=True).reason}")


def _arguments(suite: Path, request: RunRequest, journal: Journal, scratch: Path) -> list[object]:
    cases = suite / "cases"
    arguments: list[object] = [cases, *(folder.resolve() for folder in request.case_folders)]
    arguments += ["-c", cases / "pytest.ini", "-p", "harness.instack.plugin.hooks"]
    arguments += ["--quiet", "--tb=short", "--color=no", "--continue-on-collection-errors"]
    arguments += ["--supervised", journal.path.resolve(), scratch, f"--basetemp={scratch / 'tmp_path'}"]
    arguments += [f"--depth={request.depth}", f"--seed={request.seed}", *request.selection()]
    arguments += [f"--inputs={folder.resolve()}" for folder in request.input_folders]
    arguments += [f"--case-timeout={request.timeout}"] if request.timeout else []
    return [*arguments, "--exitfirst"] if request.exit_first else arguments


def _variables(stack: Stack, request: RunRequest, scratch: Path) -> dict[str, str]:
    variables = {name: value for name, value in stack.variables.items() if not name.startswith(("PYTEST_", INJECT))}
    if len(os.fsencode(scratch)) <= _LONGEST_TMPDIR:
        variables["TMPDIR"] = str(scratch)  # so that a killed pytest leaves no files either
    variables.setdefault("OMP_NUM_THREADS", str(max(1, min(4, usable_cores() // request.jobs))))
    if not request.case_folders:
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    if request.inject:
        variables[INJECT] = os.path.abspath(request.inject)
    return variables
