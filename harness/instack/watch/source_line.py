"""Finds the line of the user's own code that an operation comes from."""

from __future__ import annotations

import functools
import inspect
import itertools
import os
import re
from typing import Iterable, Iterator, Optional, Tuple

Line = Tuple[Optional[str], Optional[int]]
Frames = Tuple[Tuple[str, int], ...]
"""The file and line of each frame, the innermost first."""
_OWN, _LIBRARY, _MACHINERY = range(3)
_STANDARD = os.path.dirname(os.__file__) + os.sep
_WATCHERS = os.path.dirname(__file__) + os.sep
_INSTALLED = re.compile(r"[/\\](site|dist)-packages(?=[/\\])")
_UNDER_TEST = re.compile(r"[/\\](torch|k2)[/\\]|[/\\]capture\.py$")


@functools.lru_cache(maxsize=None)
def _owner_of(file: str) -> int:
    """Say whether a file is the user's own, an installed library's, or machinery that is never named."""
    if file.startswith(_WATCHERS):
        return _MACHINERY
    installed = _INSTALLED.search(file)
    if installed:
        if _UNDER_TEST.search(file, installed.end()):
            return _MACHINERY
        return _LIBRARY
    # A folder of the user's that happens to be called k2 is not the package.
    is_in_package = os.path.exists(os.path.join(os.path.dirname(file), "__init__.py"))
    if (is_in_package and _UNDER_TEST.search(file)) or file.startswith((_STANDARD, "<frozen")):
        return _MACHINERY
    return _OWN


@functools.lru_cache(maxsize=None)
def _absolute(file: str) -> str:
    if file.startswith("<"):  # such as <string>
        return file
    return os.path.abspath(file)


def is_machinery(file: str) -> bool:
    """Say whether a file is torch's, k2's, Python's or our own."""
    return _owner_of(file) == _MACHINERY


def is_own(file: str) -> bool:
    """Say whether a file is the user's own, and so neither installed nor machinery."""
    return _owner_of(file) == _OWN


def is_standard(file: str) -> bool:
    """Say whether a file is Python's or our own."""
    return file.startswith(_WATCHERS) or (file.startswith((_STANDARD, "<frozen")) and not _INSTALLED.search(file))


def installed_package(file: str) -> str | None:
    """Name the installed package that a file is in."""
    installed = _INSTALLED.search(file)
    if not installed:
        return None
    return file[installed.end() + 1 :].partition(os.sep)[0]


def line_in(innermost_first: Iterable[tuple[str, int]]) -> Line:
    """Choose the innermost line of the user's own, or else of an installed library such as Lightning."""
    fallback: Line = (None, None)
    for file, line in innermost_first:
        owner = _owner_of(file)
        if owner == _OWN:
            return _absolute(file), line
        if owner == _LIBRARY and not fallback[0]:
            fallback = file, line
    return fallback


def _frames() -> Iterator[tuple[str, int]]:
    frame = inspect.currentframe()
    while frame:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def current_line() -> Line:
    return line_in(_frames())


def current_stack() -> Frames:
    return tuple(_frames())


def calling_line(stack: Frames | None = None) -> Line:
    """Give the innermost line outside torch and k2, whether it is the user's own or a library's."""
    return line_in(itertools.islice((frame for frame in stack or _frames() if not is_machinery(frame[0])), 1))


def format_stack() -> list[str]:
    """Write the stack as ``traceback.format_stack`` does, but without the source, which is slow to read."""
    return [f'  File "{file}", line {line}\n' for file, line in _frames()][::-1]


def parse_stack(formatted: Iterable[str]) -> Frames:
    frames = re.findall(r'^  File "(.*)", line (\d+)', "".join(formatted), re.M)
    return tuple((file, int(line)) for file, line in reversed(frames))
