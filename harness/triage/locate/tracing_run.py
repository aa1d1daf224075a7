"""One traced run of a command or a case, and what it shows."""

from __future__ import annotations

import dataclasses
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.common.records.result import Result
from harness.common.records.trace import CRASH, TIMEOUT, OpCall, Trace
from harness.common.records.trace_config import TraceConfig
from harness.common.system.processes import stopping_all
from harness.runner.request import RunRequest
from harness.runner.trial import Trial, run_trial
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LINES, _SECONDS_FOR_OTHER_WORKERS = 0.25, 10, 2
_SECONDS_OF_A_HANG = 30


@dataclass(frozen=True)
class Located:
    first: OpCall | None
    account: Trace
    result: Result | None
    """How the script itself ended. None where it was stopped at a finding."""


def locate(
    stack: Stack,
    request: RunRequest,
    say: Callable[[str], None],
    *,
    allow_nan: bool = False,
    against: dict[str, Any] | None = None,
) -> Located:
    """The first suspect's inputs are saved in ``request.out``."""
    inject = request.inject and str(Path(request.inject).absolute())
    orders = TraceConfig("", allow_nan, inject, against)
    request = dataclasses.replace(request, inject=None)
    located = _trace(stack, request, orders, say)
    first = located.first
    if first and first.kind in (CRASH, TIMEOUT):
        say(f"{first.op} ended the process; running again to save its inputs first")
        again = _trace(stack, request, dataclasses.replace(orders, save_at=[first.rank, first.number, first.op]), say)
        if again.first and again.first.op == first.op:
            return dataclasses.replace(located, first=dataclasses.replace(first, inputs=again.first.inputs))
    return located


def _trace(stack: Stack, request: RunRequest, orders: TraceConfig, say: Callable[[str], None]) -> Located:
    with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        variables = dataclasses.replace(orders, folder=name).variables(stack.variables, staged_suite())
        trial = _run_until_found(dataclasses.replace(stack, variables=variables), request, folder, say)
        account = Trace.read(folder)
        result = None if account.found or not trial else next(iter(trial.failures or trial.results), None)
        first = account.found[0] if account.found else _cause_of(result, account, request.timeout)
        if first and first.inputs:
            request.out.mkdir(parents=True, exist_ok=True)
            first = dataclasses.replace(first, inputs=str(shutil.move(first.inputs, request.out)))
        return Located(first, account, result)


def _run_until_found(stack: Stack, request: RunRequest, folder: Path, say: Callable[[str], None]) -> Trial | None:
    """A process ends itself at its first finding, but its siblings might wait for it for ever."""
    with ThreadPoolExecutor(1) as pool:
        running, said = pool.submit(run_trial, stack, request), time.monotonic()
        try:
            while not wait([running], _SECONDS_BETWEEN_LOOKS).done:
                if any(folder.glob("*.found")):
                    wait([running], _SECONDS_FOR_OTHER_WORKERS)
                    return None
                if time.monotonic() > said + _SECONDS_BETWEEN_LINES:
                    said = time.monotonic()
                    say(f"{Trace.read(folder).counts.total():,} operations so far")
            return running.result()
        finally:
            with stopping_all():
                pool.shutdown()


def _cause_of(result: Result | None, account: Trace, timeout: float | None) -> OpCall | None:
    """The operation that raised what the script ended with, or that it died in."""
    if result is None or not result.failed:
        return None
    if result.status == TIMEOUT:
        longest = min(_SECONDS_OF_A_HANG, (timeout or 2 * _SECONDS_OF_A_HANG) / 4)
        hung = [suspect for suspect in account.in_flight if time.time() - suspect.time > longest]
        return dataclasses.replace(hung[0], kind=TIMEOUT, detail=result.reason or "") if hung else None
    if account.in_flight and (result.status == CRASH or "Fatal Python error" in result.log):
        return dataclasses.replace(account.in_flight[0], detail=result.reason or "")
    for suspect in account.raised:
        # k2's exception says nothing; the result has its check from stderr.
        by_k2 = "bad things happened" in suspect.detail and "Check failed" in (result.reason or "")
        if by_k2 or (result.reason or "").startswith(suspect.detail[:200].rstrip(": ")):
            return dataclasses.replace(suspect, detail=result.reason or "")
    return None
