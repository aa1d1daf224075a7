"""How often to run the bad end before the search begins."""

from __future__ import annotations

from harness.search.boundary import BAD, GOOD, Tally

PATIENCE = 25
"""Runs in which a failure must show once. One in five escapes them less than once in 200 times."""
_FAILURES = 3


def needs_another_run(bad_end: Tally, patience: int = PATIENCE) -> bool:
    """Three failures show whether it is flaky, and which signatures it has, before anything more is installed."""
    return bad_end[BAD] < _FAILURES and bad_end[GOOD] + bad_end[BAD] < patience
