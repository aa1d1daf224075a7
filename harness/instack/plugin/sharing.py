"""Lets several pytest processes of one ``harness run`` share the cases. Each takes the next that is free."""

from __future__ import annotations

import fcntl
from pathlib import Path
from typing import IO, Iterator, Sequence

import pytest

from harness.common.records.journal import Journal, JournalReader
from harness.instack.plugin.outcomes import identify


class SharedCases:
    """A process claims a case, on all its targets, by locking one byte of a file. A crash frees its claims."""

    def __init__(self, claims: Path, journal: Journal) -> None:
        self._claims, self._reader = claims, JournalReader(journal.path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        with self._claims.open("ab") as claims:
            own = self._claimed(session.items, claims)
            item = next(own, None)
            while item is not None:
                following = next(own, None)  # pytest must know it, to tell which fixtures to keep
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                item = following
        return True

    def _claimed(self, items: Sequence[pytest.Item], claims: IO[bytes]) -> Iterator[pytest.Item]:
        byte_of = {case: number for number, (case, _) in enumerate(self._reader.read().planned)}
        for item in items:
            case = identify(item)
            try:
                fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte_of[case.case])
            except (BlockingIOError, PermissionError):
                continue
            if self._reader.read().is_pending(case.key):  # else a process that has ended ran it
                yield item
