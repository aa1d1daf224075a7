"""Says which results of a trial count as failures in a search."""

from __future__ import annotations

import re

from harness.common.records.result import Result
from harness.common.records.signature import Signature
from harness.runner.trial import Trial


def matches(result: Result, match: re.Pattern[str] | None) -> bool:
    return match is None or any(map(match.search, (str(result.signature or ""), result.reason or "", result.log)))


def failures_in(trial: Trial, match: re.Pattern[str] | None) -> list[Result]:
    """List a trial's failures. Lack of memory or disk is one only where ``match`` asks for it."""
    starved = [result for result in trial.results if result.shortage and match and matches(result, match)]
    return trial.failures + [
        one.with_(status="error", signature=Signature("error", str(one.shortage))) for one in starved
    ]


def why_untested(trial: Trial) -> str | None:
    """Say why a trial with no failure is no pass, if it is not."""
    for result in trial.results:
        if result.shortage:
            return f"{result.reason} (to search for this, pass --match '{result.shortage}')"
    return trial.why_untested
