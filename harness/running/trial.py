"""One run of a command or a case on a stack that is ready: the step that every search repeats."""

from __future__ import annotations

import dataclasses
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.records.journal import Journal
from harness.records.result import AFFECTED, Result
from harness.records.stack import Header
from harness.running.cases import run_cases
from harness.running.command import run_command
from harness.running.request import RunRequest
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack
from harness.system.processes import read_log


@dataclass(frozen=True)
class Trial:
    results: list[Result]
    output: str = ""
    """What a command printed."""

    @property
    def failures(self) -> list[Result]:
        """An affected probe counts: it has a signature like any failure."""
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


def run_trial(stack: Stack, request: RunRequest) -> Trial:
    """Leaves nothing behind, so ``request.out`` is not used."""
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        request = dataclasses.replace(request, out=Path(folder))
        journal = Journal.of(request.out, "trial", {})
        journal.begin(Header("trial", [], {}, request.depth, request.seed))
        (run_command if request.command else run_cases)(stack, staged_suite(), request, journal, _Silent())
        return Trial(journal.read().results, "".join(map(read_log, sorted(request.out.glob("logs/*")))))
