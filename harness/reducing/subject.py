"""What is run on each candidate, and which of its failures counts."""

from __future__ import annotations

import dataclasses
import re
import time
from dataclasses import dataclass
from pathlib import Path

from harness.errors import BadInput, NotRun
from harness.records.result import Result
from harness.running.request import RunRequest
from harness.running.trial import Trial, run_trial
from harness.stacks.stack import Stack

FOLDER = "candidate_of_reduce"
"""Holds the candidate. The ids of the cases on it have this name in them, which selects them."""
_PLACEHOLDER = "{}"
_SLOWER_IS_A_HANG, _LEAST_SECONDS = 10, 30
_BEFORE_ANY_INPUT = ("ModuleNotFoundError", "ImportError")


@dataclass(frozen=True)
class Wanted:
    """The failure of the original."""

    signature: str
    reason: str
    case: str
    target: str
    timeout: float | None


@dataclass(frozen=True)
class Subject:
    stack: Stack
    request: RunRequest
    """With ``{}`` in its command; or with none, for the cases that take the file's kind."""
    case: str | None = None
    match: re.Pattern[str] | None = None

    def first_failure(self, file: Path) -> Wanted | None:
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
                timeout = min(timeout or float("inf"), max(_LEAST_SECONDS, round(_SLOWER_IS_A_HANG * seconds)))
            return Wanted(str(result.signature), result.reason or "", result.case, result.target, timeout)
        return None

    def fails(self, file: Path, wanted: Wanted) -> bool:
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
        # Where it stands alone, any other is the command's own, as in `python -c "x = {}"`.
        alone = _PLACEHOLDER in request.command
        words = [
            word if alone and word != _PLACEHOLDER else word.replace(_PLACEHOLDER, str(file))
            for word in request.command
        ]
        return run_trial(self.stack, dataclasses.replace(request, command=tuple(words)))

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
