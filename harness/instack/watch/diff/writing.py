"""Records which files and folders a script makes, and whether it or a library chose their names."""

from __future__ import annotations

import functools
import os
import sys
from types import ModuleType
from typing import Any, Callable

from harness.common.records.activity import CREATED, LIBRARY_FILE, OWN_FILE, REMOVED, EventLog
from harness.instack.watch.diff.authors import script_chose_name
from harness.instack.watch.patching import replace


def watch_files(events: EventLog) -> None:
    if sys.version_info >= (3, 8):
        sys.addaudithook(functools.partial(_audit, events))


def watch_torch_save(events: EventLog, torch: ModuleType) -> None:
    """Watch ``torch.save`` too, which opens its file in C++."""

    def save(original: Callable[..., None], obj: object, f: object, *args: object, **kwargs: object) -> None:
        _note_file(events, f)
        original(obj, f, *args, **kwargs)

    replace(torch, "save", save)


def _audit(events: EventLog, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if flags & os.O_CREAT:
            _note_file(events, path, is_appended=bool(flags & os.O_APPEND))
    elif event == "os.rename":
        _note_file(events, arguments[1])
        events.state(REMOVED, _absolute(arguments[0]))
    elif event == "os.remove" and os.path.lexists(arguments[0]):
        events.state(REMOVED, _absolute(arguments[0]))
    elif event == "os.mkdir" and not os.path.lexists(arguments[0]):
        events.state(CREATED, _absolute(arguments[0]))


def _note_file(events: EventLog, file: object, *, is_appended: bool = False) -> None:
    if not isinstance(file, (str, bytes, os.PathLike)):  # a descriptor or a stream
        return
    path = _absolute(file)
    if path.startswith(("/proc/", "/dev/")) or os.path.dirname(path) == events.folder or "__pycache__" in path:
        return
    kind, old_bytes = LIBRARY_FILE, 0
    if script_chose_name(path):
        kind = OWN_FILE
    if not os.path.lexists(path):
        events.state(CREATED, path)
    elif is_appended and os.path.isfile(path):
        old_bytes = os.path.getsize(path)
    events.state(kind, path, str(old_bytes))


def _absolute(file: str | bytes | os.PathLike[str]) -> str:
    return os.path.abspath(os.fsdecode(file)).encode("utf-8", "replace").decode()
