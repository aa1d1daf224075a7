"""Makes the script's clocks jump, so that every time that it prints differs from that of the run before."""

from __future__ import annotations

import sys
import time
from typing import Callable

from harness.instack.watch.diff.authors import is_script

_JUMP_SECONDS = 1.37
"""It shows in whole seconds, and in each of two decimals."""


class _JumpingClock:
    """Is no function, since a class that keeps a clock would make a method of that."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._ahead = clock, 0.0
        self.__name__ = clock.__name__

    def __call__(self) -> float:
        if not is_script(sys._getframe(1).f_code.co_filename):  # a library's timeouts must keep their length
            return self._clock()
        self._ahead += _JUMP_SECONDS
        return self._clock() + self._ahead


def skew() -> None:
    for name in ("time", "perf_counter", "monotonic", "process_time"):
        setattr(time, name, _JumpingClock(getattr(time, name)))
