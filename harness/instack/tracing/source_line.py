"""Finds the line of the user's own code that an operation comes from."""

from __future__ import annotations

import functools
import inspect
import itertools
import os
import re
from typing import Iterable, Iterator, Optional, Tuple

Line = Tuple[Optional[str], Optional[int]]
_OWN, _LIBRARY, _MACHINERY = range(3)
_STANDARD = os.path.dirname(os.__file__) + os.sep
_TRACER = tuple(os.path.join(os.path.dirname(os.path.dirname(__file__)), name, "") for name in ("tracing", "recording"))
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


def _frames() -> Iterator[tuple[str, int]]:
    frame = inspect.currentframe()
    while frame:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def current_line() -> Line:
    return _choose(_frames())


def calling_line() -> Line:
    """Give the innermost line outside torch and k2, whether it is the user's own or a library's."""
    return _choose(itertools.islice((frame for frame in _frames() if _owner_of(frame[0]) != _MACHINERY), 1))


def line_in(formatted_stack: Iterable[str]) -> Line:
    frames = re.findall(r'^  File "(.*)", line (\d+)', "".join(formatted_stack), re.M)
    return _choose((file, int(line)) for file, line in reversed(frames))
