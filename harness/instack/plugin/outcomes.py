"""From pytest's account of a case to its status and signature."""

from __future__ import annotations

import traceback
from pathlib import Path

import pytest

from harness.common.records.result import AFFECTED, NOT_AFFECTED, NOT_RUN, PASS, Result
from harness.common.records.signature import Failure


def outcome(
    case: Result, item: pytest.Item, report: pytest.TestReport, error: BaseException | None, stderr: str
) -> Result:
    """The case after one more phase. A failure or a probe's finding stands, whatever a later phase does."""
    if case.failed or case.status in (AFFECTED, NOT_AFFECTED):
        return case
    if report.skipped:
        # An expected failure did not pass, and is no evidence against the stack either.
        if hasattr(report, "wasxfail"):
            return case.with_(status=NOT_RUN, reason=f"marked as an expected failure: {report.wasxfail}")
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
        return case.with_(status=NOT_RUN, reason=reason.replace("Skipped: ", "", 1))
    if report.passed:
        return case.with_(status=PASS, step=None) if report.when == "call" else case
    if isinstance(error, Failure):
        return case.failing(error)
    if error is None:  # a strict xfail that passed
        return case.failing(Failure.mismatch(case.stage, "xfail", str(report.longrepr)))
    status = "mismatch" if _is_own_assertion(error, item.path) else "error"
    return case.failing(Failure.of_exception(error, stderr, status))


def _is_own_assertion(error: BaseException, case_file: Path) -> bool:
    """The case's own assertion means a wrong value; one deep in a library is an error."""
    if isinstance(error, pytest.fail.Exception):
        return True
    innermost = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    return isinstance(error, AssertionError) and (innermost == case_file or "testing" in innermost.parts[-3:])
