"""Runs the user's own command on a stack."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from harness.common.errors import UNTESTED, BadInput
from harness.common.records.journal import Journal
from harness.common.records.result import COMMAND, PASS, Result
from harness.common.records.signature import Failure
from harness.common.records.target import CPU, Target, choose_targets
from harness.common.system.processes import Child, module_command, read_log
from harness.runner.request import Progress, RunRequest
from harness.stacks.stack import Stack

_PYTEST_USAGE, _PYTEST_NO_TESTS = 4, 5


def run_command(stack: Stack, suite: Path, request: RunRequest, journal: Journal, progress: Progress) -> None:
    """Once per target asked for. With none: on the GPUs if the stack can use them, else on the CPU."""
    _check_program(request.command[0], stack)
    if request.targets:
        targets = choose_targets(request.targets, len(stack.machine.gpus))
    else:
        targets = [CPU if _obstacle(stack, suite, Target("cuda:0")) else Target("cuda:0")]
    cases = [Result(shlex.join(request.command), str(target), COMMAND) for target in targets]
    journal.add_plan(cases)
    finished = journal.read().finished
    for done, (target, case) in enumerate(zip(targets, cases, strict=True), 1):
        if case.key not in finished:
            obstacle = _obstacle(stack, suite, target)
            result = case.with_(reason=obstacle) if obstacle else _run(stack, request, target, case, journal)
            journal.add_result(result)
            progress.advance(result, done, len(cases))


def _obstacle(stack: Stack, suite: Path, target: Target) -> str | None:
    """Why the stack cannot use this GPU. A recipe would fall back to the CPU without a word."""
    if target.gpu_index is None:
        return None
    if no_gpu := stack.machine.why_no_gpu(target.gpu_index):
        return no_gpu
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        command = module_command(stack.python, suite, "harness.instack.plugin.devices", target.gpu_index)
        with Child(command, Path(folder, "log"), env=stack.variables) as child:
            return read_log(Path(folder, "log")).strip().rpartition("\n")[2] if child.wait() else None


def _variables(stack: Stack, request: RunRequest, target: Target) -> dict[str, str]:
    variables = {**stack.variables, "PYTHONFAULTHANDLER": "1", "PYTHONUNBUFFERED": "1"}
    if target.gpu_index is None and stack.machine.gpus:
        variables["CUDA_VISIBLE_DEVICES"] = ""
    elif target.gpu_index is not None and request.targets:
        visible = variables.get("CUDA_VISIBLE_DEVICES")
        variables["CUDA_VISIBLE_DEVICES"] = (
            visible.split(",")[target.gpu_index].strip() if visible else str(target.gpu_index)
        )
    return {**variables, **target.variables} if target.is_stand_in else variables


def _run(stack: Stack, request: RunRequest, target: Target, case: Result, journal: Journal) -> Result:
    log = journal.path.parent.parent / "logs" / f"{journal.path.stem}-{target.device.replace(':', '')}.log"
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as fresh:
        command = [word.replace("{tmp}", fresh) for word in request.command]
        with Child(command, log, env=_variables(stack, request, target)) as child:
            code = child.wait(request.timeout)
    case = case.with_(seconds=round(time.monotonic() - started, 2))
    output = read_log(log)
    if reason := _why_untested(request.command, code, output):
        return case.with_(reason=reason)
    if code == 0:
        return case.with_(status=PASS)
    return case.failing(Failure.of_exit(code, output, timed_out=code is None, expected=True))


def _why_untested(command: Sequence[str], code: int | None, output: str) -> str | None:
    """Raises :class:`BadInput` where the command never started, which is no fault of the stack."""
    is_pytest = "pytest" in [Path(word).name for word in command[:3]]
    is_usage = is_pytest and code == _PYTEST_USAGE and "ERROR collecting" not in output
    mistyped = re.search(r"^ERROR: .*", output, re.M) if is_usage else None
    if mistyped := mistyped or re.fullmatch(r".*: can't open file .*", output.strip()):
        raise BadInput(mistyped[0])
    if code == UNTESTED:
        return f"the command exited with {UNTESTED}, which means that it could not test"
    summary = output.strip().rpartition("\n")[2]
    if is_pytest and (code == _PYTEST_NO_TESTS or (code == 0 and "skipped" in summary and "passed" not in summary)):
        return "pytest ran no test"
    return None


def _check_program(name: str, stack: Stack) -> None:
    """A script from another environment would run, and pass, without touching the stack."""
    found = shutil.which(name, path=stack.variables["PATH"])
    if not found:
        raise BadInput(f"command not found, or not executable: {name}")
    with open(found, "rb") as program:
        python = re.match(rb"#! *(/\S*/python[\d.]*)\s", program.read(4096))
    if python and Path(os.fsdecode(python[1])).parent.resolve() != stack.python.parent.resolve():
        raise BadInput(f"{found} runs another Python than the stack's; add its package with --with, or use `python -m`")
