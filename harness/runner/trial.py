"""Runs a command or a case once on a stack that is ready. Every search repeats this step."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common.records.journal import Journal
from harness.common.records.result import AFFECTED, SUITE, Result
from harness.common.records.stack import Header
from harness.common.system.processes import read_log
from harness.runner.cases import run_cases
from harness.runner.command import run_command
from harness.runner.request import RunRequest
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack

FILE = "{}"
"""In a command, this stands for the file that is being tried."""
_HANG_FACTOR, _LEAST_HANG_SECONDS = 10, 30


def with_file(command: Sequence[str], file: Path | str) -> tuple[str, ...]:
    """Put the file in place of ``{}``. Where one stands alone, any other is the command's own, as in ``x = {}``."""
    if FILE in command:
        return tuple(str(file) if word == FILE else word for word in command)
    return tuple(word.replace(FILE, str(file)) for word in command)


def takes_file(command: Sequence[str]) -> bool:
    return any(FILE in word for word in command)


def hang_timeout(usual_seconds: float) -> int:
    """Give the time after which a trial that usually takes this long counts as a hang."""
    return max(_LEAST_HANG_SECONDS, round(_HANG_FACTOR * usual_seconds))


@dataclass(frozen=True)
class Trial:
    results: list[Result]
    output: str = ""
    """What a command printed."""
    tests: list[Result] = dataclasses.field(default_factory=list)
    """Each test of the suite that a command ran. ``results`` has only the command itself."""

    @property
    def failures(self) -> list[Result]:
        """The results that failed. An affected probe counts, since it has a signature like any failure."""
        return [result for result in self.results if result.failed or result.status == AFFECTED]

    @property
    def why_untested(self) -> str | None:
        if any(result.ran for result in self.results):
            return None
        return next((result.reason for result in self.results), None) or "no case was selected"


class _Silent:
    def say(self, text: str) -> None:
        pass

    def advance(self, result: Result, done: int, total: int) -> None:
        pass


def run_trial(stack: Stack, request: RunRequest, keep_in: Path | None = None) -> Trial:
    """Run the request once. It leaves nothing behind, so ``request.out`` is not used.

    With ``keep_in``, a command's output goes to a file in ``keep_in/logs`` as it comes, and stays there.
    """
    with contextlib.nullcontext(keep_in) if keep_in else tempfile.TemporaryDirectory(prefix="harness-") as folder:
        request = dataclasses.replace(request, out=Path(folder))
        journal = Journal.of(request.out, "trial", {})
        journal.begin(Header("trial", [], {}, request.depth, request.seed))
        if request.command:
            run_command(stack, staged_suite(), request, journal, _Silent())
        else:
            run_cases(stack, staged_suite(), request, journal, _Silent())
        results, output = journal.read().results, "".join(map(read_log, sorted(request.out.glob("logs/*"))))
        tests = [result for result in results if request.command and result.stage == SUITE]
        return Trial([result for result in results if not request.command or result.stage != SUITE], output, tests)
