"""How often to run the bad end before the search begins."""

from __future__ import annotations

from harness.triage.search.boundary import BAD, GOOD, Tally

PATIENCE = 25
"""Runs in which a failure must show once. One in five escapes them less than once in 200 times."""
_STEADY_FAILURES, _FLAKY_FAILURES = 3, 6


def needs_another_run(bad_end: Tally, patience: int = PATIENCE) -> bool:
    """Repeats show whether it is flaky, and which signatures it has, before anything more is installed."""
    wanted = _FLAKY_FAILURES if bad_end[GOOD] else _STEADY_FAILURES
    return bad_end[BAD] < wanted and bad_end[GOOD] + bad_end[BAD] < patience
