"""Tells what the script does by itself from what a library does for it, which may change in an upgrade."""

from __future__ import annotations

import functools
import os
import re
import sys
from types import FrameType
from typing import Iterator

from harness.instack.watch.source_line import installed_package, is_machinery, is_own, is_standard

_PRINTERS = {"absl", "click", "colorama", "colorlog", "loguru", "rich", "structlog", "tqdm", "typer", "wandb"}
"""These only pass on their caller's text."""


def is_script(file: str) -> bool:
    """Say whether a file is the user's own, or a part of the installed program that their command starts."""
    return _is_script(file, getattr(sys.modules["__main__"], "__file__", None) or "")


@functools.lru_cache(maxsize=None)
def _is_script(file: str, main_file: str) -> bool:
    if is_own(file):
        return True
    return not is_machinery(file) and installed_package(file) == _program(main_file)


@functools.lru_cache(maxsize=None)
def _program(main_file: str) -> str | None:
    """Name the package that ``python -m`` or a console script runs."""
    if os.path.dirname(main_file) != os.path.dirname(sys.executable):
        return installed_package(main_file)
    with open(main_file, encoding="utf-8", errors="replace") as stream:
        return next(iter(re.findall(r"^from (\w+)", stream.read(), re.M)), None)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def script_is_calling() -> bool:
    """Say whether the running call, such as one that prints, comes straight from the script. A warning never does."""
    for frame in _frames():
        file = frame.f_code.co_filename
        if frame.f_globals.get("__name__") in ("warnings", "_py_warnings"):
            return False
        if not (is_standard(file) or installed_package(file) in _PRINTERS):
            return is_script(file)
    return False


def script_chose_name(path: str) -> bool:
    """Say whether the script opens this file itself, or has handed its name to the library that does."""
    entry = None
    for frame in _frames():
        if is_script(frame.f_code.co_filename):
            break
        if not is_machinery(frame.f_code.co_filename):
            entry = frame
    else:
        return False
    if entry is None:
        return True
    names = [str(value) for value in entry.f_locals.values() if isinstance(value, (str, os.PathLike))]
    return os.path.basename(path) in map(os.path.basename, names)
