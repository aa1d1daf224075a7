"""Carries what a recorded script does besides computing, such as what it prints and writes, back to ``diff``.

It imports no NumPy, since it is loaded ahead of the script.
"""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass, field

OWN_PRINT, LIBRARY_PRINT = "own print", "library print"
"""A piece of text that was written to the stream of this name."""
OWN_FILE, LIBRARY_FILE = "own file", "library file"
"""A path that was opened for writing, by who chose its name. The detail is the size of what it is appended to."""
CREATED, REMOVED = "created", "removed"
FACT, REPLACED, UNREAD, USAGE = "fact", "replaced", "unread", "usage"
"""One of the facts below, something that we changed in order to compare, a tensor that could not be read, and times."""

USED_TORCH, USED_GPU, CUT_SHORT = "used-torch", "used-gpu", "cut-short"
COMPILED, COMPILED_FUNCTION, COMPILED_DRAW = "compiled", "compiled-function", "compiled-draw"
"""Compiled or scripted code ran; some of it outside any module; some of it drew random numbers."""
INSIDE = "inside a module"
"""The detail of a tensor that was not read, where a module around it was."""
STREAMS = ("stdout", "stderr")
_START_METHOD = re.compile("^(MainProcess|ForkServer|Fork|Spawn)")
_as_json = json.JSONEncoder(default=vars, check_circular=False).encode


@dataclass(frozen=True)
class LayerUsage:
    """What one layer took, with the layers inside it, during one call of the model."""

    owner: str
    module: str
    is_backward: bool
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Event:
    kind: str
    name: str
    detail: str = ""
    process: str = ""
    usage: list[LayerUsage] = field(default_factory=list)


def process_name() -> str:
    """Name this process as it is named in another run, whether workers are forked or spawned there."""
    name = ""
    if "multiprocessing.process" in sys.modules:
        name = sys.modules["multiprocessing.process"].current_process().name
        name = _START_METHOD.sub("", name)
    if "RANK" in os.environ:
        return f"rank {os.environ['RANK']} {name}".strip()
    return name


class ProcessLog:
    """Appends JSON lines to a file for each process at once, so that a crash loses nothing."""

    def __init__(self, folder: str, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._files: dict[int, int] = {}

    def append(self, fields: dict[str, object]) -> None:
        pid = os.getpid()
        if pid not in self._files:  # a forked child opens its own
            path = f"{self._folder}/{pid}{self._suffix}"
            self._files[pid] = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.write(self._files[pid], _as_json({**fields, "process": process_name()}).encode() + b"\n")


class EventLog:
    SUFFIX = ".events"

    def __init__(self, folder: str) -> None:
        self.folder, self._log = folder, ProcessLog(folder, self.SUFFIX)
        self._stated: set[tuple[str, str]] = set()

    def add(self, event: Event) -> None:
        self._log.append(vars(event))

    def state(self, kind: str, name: str, detail: str = "") -> None:
        """Add an event, unless this process has added it before."""
        if (kind, name) not in self._stated:
            self._stated.add((kind, name))
            self.add(Event(kind, name, detail))
