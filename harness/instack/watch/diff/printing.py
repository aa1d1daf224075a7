"""Records what each process prints, and whether the text is the script's own or a library's."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import IO, Any, Callable

from harness.common.records.activity import LIBRARY_PRINT, OWN_PRINT, STREAMS, Event, EventLog
from harness.instack.watch.diff.authors import script_is_calling
from harness.instack.watch.patching import replace


def watch_streams(events: EventLog) -> None:
    for name in STREAMS:
        replace(getattr(sys, name), "write", functools.partial(_write, events, name))


def watch_log_files(events: EventLog, logging: ModuleType) -> None:
    """Learn which lines of a log file are a library's."""

    def open_log(original: Callable[..., IO[str]], handler: Any) -> IO[str]:
        stream = original(handler)
        replace(stream, "write", functools.partial(_write, events, handler.baseFilename))
        return stream

    replace(logging.FileHandler, "_open", open_log)


def watch_description(events: EventLog, kind: type) -> None:
    """Count the description of such an object as a library's text, whoever prints it."""

    def describe(original: Callable[..., str], described: object) -> str:
        text = original(described)
        if script_is_calling():  # and not for each part of it again
            events.add(Event(LIBRARY_PRINT, "repr", f"{text}\n"))
        return text

    replace(kind, "__repr__", describe)


def _write(events: EventLog, stream: str, original: Callable[[str], int], text: str) -> int:
    count = original(text)
    kind = LIBRARY_PRINT
    if script_is_calling():
        kind = OWN_PRINT
    events.add(Event(kind, stream, text.encode("utf-8", "replace").decode()))
    return count
