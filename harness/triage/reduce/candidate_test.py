"""What is run on each candidate, and which of its failures counts."""

from __future__ import annotations

import dataclasses
import re
import time
from dataclasses import dataclass
from pathlib import Path

from harness.common.errors import BadInput, NotRun
from harness.common.records.result import Result
from harness.runner.request import RunRequest
from harness.runner.trial import Trial, hang_timeout, run_trial, with_file
from harness.stacks.stack import Stack

FOLDER = "candidate_of_reduce"
"""Holds the candidate. The ids of the cases on it have this name in them, which selects them."""
_BEFORE_ANY_INPUT = ("ModuleNotFoundError", "ImportError")


@dataclass(frozen=True)
class OriginalFailure:
    """The failure of the original."""

    signature: str
    reason: str
    case: str
    target: str
    timeout: float | None


@dataclass(frozen=True)
class CandidateTest:
    stack: Stack
    request: RunRequest
    """With ``{}`` in its command; or with none, for the cases that take the file's kind."""
    case: str | None = None
    match: re.Pattern[str] | None = None

    def first_failure(self, file: Path) -> OriginalFailure | None:
        started = time.monotonic()
        trial = self._run(file, self.request if self.request.command else self._with(keyword=FOLDER))
        seconds, trial = time.monotonic() - started, self._chosen(trial)
        if trial.why_untested:
            raise NotRun(trial.why_untested)
        for result in filter(self._matches, trial.failures):
            if not self.match and result.signature and result.signature.kind in _BEFORE_ANY_INPUT:
                raise NotRun(f"it fails whatever the file holds ({result.reason}); see --stack and --with")
            timeout = self.request.timeout
            if result.status != "timeout":  # a candidate that hangs is then not waited for long
                timeout = min(timeout or float("inf"), hang_timeout(seconds))
            return OriginalFailure(str(result.signature), result.reason or "", result.case, result.target, timeout)
        return None

    def fails(self, file: Path, wanted: OriginalFailure) -> bool:
        request = self._with(timeout=wanted.timeout)
        if not request.command:
            request = dataclasses.replace(request, case_ids=(wanted.case,), targets=(wanted.target,))
        try:
            failures = self._run(file, request).failures
        except BadInput:  # the original was taken, so this candidate is at fault
            return False
        return any(self._matches(one) if self.match else str(one.signature) == wanted.signature for one in failures)

    def _with(self, **changes: object) -> RunRequest:
        return dataclasses.replace(self.request, **changes)  # type: ignore[arg-type]

    def _run(self, file: Path, request: RunRequest) -> Trial:
        if not request.command:
            return run_trial(self.stack, dataclasses.replace(request, input_folders=(file.parent,)))
        return run_trial(self.stack, dataclasses.replace(request, command=with_file(request.command, file)))

    def _matches(self, result: Result) -> bool:
        texts = (str(result.signature), result.reason or "", result.log)
        return self.match is None or any(map(self.match.search, texts))

    def _chosen(self, trial: Trial) -> Trial:
        """``case`` is a stage, or an id from an earlier run, in which the file had another folder."""
        if self.case is None:
            return trial
        named = [
            result.stage
            for result in trial.results
            if self.case == result.stage or self.case.startswith(result.case.partition(FOLDER)[0])
        ]
        if not named:
            stages = ", ".join(sorted({result.stage for result in trial.results})) or "none"
            raise BadInput(f"--case {self.case} does not take this file; the stages that do: {stages}")
        return Trial([result for result in trial.results if result.stage == max(named, key=len)])
