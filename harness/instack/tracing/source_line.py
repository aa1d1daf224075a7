"""Finds the line of the user's own code that an operation comes from."""

from __future__ import annotations

import functools
import inspect
import os
import re
from typing import Iterable, Iterator, Optional, Tuple

Line = Tuple[Optional[str], Optional[int]]
_OWN, _LIBRARY, _MACHINERY = range(3)
_STANDARD = os.path.dirname(os.__file__) + os.sep
_TRACER = os.path.dirname(__file__) + os.sep
_UNDER_TEST = re.compile(r"[/\\](torch|k2)[/\\]|[/\\]capture\.py$")


@functools.lru_cache(maxsize=None)
def _owner_of(file: str) -> int:
    if file.startswith(_TRACER):
        return _MACHINERY
    installed = re.search(r"[/\\](site|dist)-packages(?=[/\\])", file)
    # A folder of the user's that happens to be called k2 is not the package.
    folder = os.path.dirname(file)
    in_package = installed or os.path.exists(os.path.join(folder, "__init__.py"))
    if in_package and _UNDER_TEST.search(file[installed.end() :] if installed else file):
        return _MACHINERY
    if installed:
        return _LIBRARY
    return _MACHINERY if file.startswith((_STANDARD, "<frozen")) else _OWN


def _choose(innermost_first: Iterable[tuple[str, int]]) -> Line:
    """Choose the innermost line of the user's own, or else of an installed library such as Lightning."""
    fallback: Line = None, None
    for file, line in innermost_first:
        if _owner_of(file) == _OWN:
            return file if file.startswith("<") else os.path.abspath(file), line
        if _owner_of(file) == _LIBRARY and not fallback[0]:
            fallback = file, line
    return fallback


def current_line() -> Line:
    def frames() -> Iterator[tuple[str, int]]:
        frame = inspect.currentframe()
        while frame:
            yield frame.f_code.co_filename, frame.f_lineno
            frame = frame.f_back

    return _choose(frames())


def line_in(formatted_stack: Iterable[str]) -> Line:
    frames = re.findall(r'^  File "(.*)", line (\d+)', "".join(formatted_stack), re.M)
    return _choose((file, int(line)) for file, line in reversed(frames))
