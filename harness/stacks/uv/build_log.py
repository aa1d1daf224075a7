"""Reads the log of a package's build: how far it has come, and its first error."""

from __future__ import annotations

import re
import time
from collections.abc import Callable

_SECONDS_OF_SILENCE = 60
# make prints `[ 45%]`, and ninja `[12/300]`.
_STEP = re.compile(r"^\[ *(\d+)(?:%|/([1-9]\d*))\]", re.M)
_TOOL_ERROR = re.compile(
    r"""^[ \t]*(
        CMake\ Error.*(?:\n(?:[ \t].*|(?=\n)))*                 # with its indented lines
        | (?!error:)\S[^:\n]*(?::\d+)*:\ (?:fatal\ |catastrophic\ )?error(?:\ \#\S+)?:\ .*  # gcc, clang and nvcc
        | nvcc\ fatal.* | \S*ld:\ cannot\ find.* | .*:\ undefined\ reference\ to.*
        | \S*sh:\ .*not\ found
    )""",
    re.M | re.X,
)
_EXCEPTION = re.compile(r"^[ \t]*((?:[\w.]*(?:Error|Exception)|[a-z_][\w.]*\.[A-Z]\w+): .*)", re.M)


def first_error(log: str) -> str | None:
    """Find the first error of a compiler, a linker or CMake, or else the exception that ended the build."""
    log = re.sub(r"\x1b\[[\d;]*[mK]", "", log)
    found = _TOOL_ERROR.findall(log)[:1] or _EXCEPTION.findall(log)[-1:]
    if not found:
        return None
    return " ".join(found[0].split())[:600]


class BuildProgress:
    """Reports each tenth of a build, and once a minute that it is still running."""

    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        self._name, self._say = name, say
        self._started = self._last_said = time.monotonic()
        self._tenth: int | None = None

    def update(self, log: str) -> None:
        state, tenth = "still running", None
        if steps := _STEP.findall(log):
            done, total = steps[-1]
            percent = 100 * int(done) // int(total or 100)
            state, tenth = f"{percent}%", percent // 10
        now = time.monotonic()
        if tenth != self._tenth or now - self._last_said >= _SECONDS_OF_SILENCE:
            self._tenth, self._last_said = tenth, now
            minutes, seconds = divmod(int(now - self._started), 60)
            self._say(f"building {self._name}: {state} after {minutes}:{seconds:02}")
