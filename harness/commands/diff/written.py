"""Finds the files that a run has written outside ``{tmp}``, and clears away the new ones before the next run."""

from __future__ import annotations

import collections
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.diff.recordings import Gap
from harness.common.records.activity import CREATED, LIBRARY_FILE, OWN_FILE, REMOVED, Event
from harness.stacks.cache import cache_folder

_MOST_ENTRIES = 200_000


@dataclass(frozen=True)
class WrittenFile:
    path: Path
    name: str
    is_librarys: bool = False
    """Whether a library chose its name, as it does for its own bookkeeping."""
    old_bytes: int = 0
    """How much of it was there before the run appended to it."""


class WorkingFolder:
    """Make one before the run."""

    def __init__(self, command: Sequence[str], ours: Path) -> None:
        """``ours`` is the folder of the comparisons' own files."""
        self._root, self._skipped = Path.cwd(), {str(ours.absolute()), str(cache_folder())}
        named = [word.rpartition("=")[2] for word in command[1:]]
        self._places = [self._root, *(Path(os.path.abspath(word)) for word in named if "/" in word.strip("/"))]
        self.gaps: list[Gap] = []
        self.moved_to: Path | None = None
        self._before = self._look()

    def _look(self) -> dict[Path, tuple[int, int]]:
        """Give the time and the size of each file, the shallowest first."""
        found: dict[Path, tuple[int, int]] = {}
        folders = collections.deque([str(self._root)])
        while folders and len(found) < _MOST_ENTRIES:
            with contextlib.suppress(OSError), os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        found[Path(entry.path)] = entry.stat().st_mtime_ns, entry.stat().st_size
                    elif entry.is_dir(follow_symlinks=False) and self._is_searched(entry.path):
                        folders.append(entry.path)
        if folders:
            reason = f"past its first {_MOST_ENTRIES:,} files, only what Python writes is seen"
            self.gaps = [Gap("the working folder", reason)]
        return found

    def _is_searched(self, folder: str) -> bool:
        is_environment = any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))
        return not (is_environment or folder in self._skipped or _is_cache(os.path.basename(folder)))

    def _is_watched(self, path: Path) -> bool:
        for place in self._places:
            if path.is_relative_to(place):
                return not any(map(_is_cache, path.relative_to(place).parts[:-1]))
        return False

    def written(self, events: Sequence[Event], tmp: Path) -> list[WrittenFile]:
        """List the files under ``tmp``, those that have changed here, and those that the script named elsewhere."""
        opened: dict[Path, Event] = {}
        for event in events:
            if event.kind in (OWN_FILE, LIBRARY_FILE):
                opened.setdefault(Path(event.name), event)
        now = self._look()
        changed = {path for path, state in now.items() if self._before.get(path) != state}
        if self.gaps:  # the two looks may have ended at different places
            changed &= self._before.keys()
        paths = {*tmp.rglob("*"), *(changed - _held_open(changed))}
        for path, event in opened.items():
            is_result = event.kind == OWN_FILE and not path.is_relative_to(tempfile.gettempdir())
            if is_result or self._is_watched(path):
                paths.add(path)
        files = []
        for path in filter(Path.is_file, paths):
            event = opened.get(path) or Event(OWN_FILE, str(path), "0")
            files.append(WrittenFile(path, self._name(path, tmp), event.kind == LIBRARY_FILE, int(event.detail)))
        return sorted(files, key=lambda file: file.name)

    def _name(self, path: Path, tmp: Path) -> str:
        if path.is_relative_to(tmp):
            return path.relative_to(tmp).as_posix()
        if not path.is_relative_to(self._root):
            return str(path)
        name = path.relative_to(self._root).as_posix()
        if (tmp / name).exists():
            return f"./{name}"
        return name

    def set_aside(
        self, events: Sequence[Event], tmp: Path, destination: Path, is_ignored: Callable[[str], bool]
    ) -> None:
        """Move what the script made to ``destination``, or the next run would resume from it, or take it for a cache.

        Nothing is moved if the script has removed a file that it did not make, since that may live on in a new one.
        """
        created = {Path(event.name) for event in events if event.kind == CREATED}
        new = [path for path in sorted(created) if self._is_watched(path) and not path.is_relative_to(tmp.parent)]
        new = [path for path in new if path.exists() and path not in self._before]
        removed = [Path(event.name) for event in events if event.kind == REMOVED and "__pycache__" not in event.name]
        took_in_others = any(
            created.isdisjoint([path, *path.parents]) for path in removed if _is_lasting(path, self._root)
        )
        if not new or took_in_others or not all(map(os.path.lexists, self._before)):
            return
        shutil.rmtree(destination, ignore_errors=True)
        for path in new:
            name = os.path.relpath(path, self._root)
            if path.exists() and not (_is_cache(path.name) or is_ignored(name) or is_ignored(f"{name}/")):
                moved = destination / name.replace("../", "")
                moved.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, moved)
                self.moved_to = destination


def _is_cache(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name == "__pycache__"


def _is_lasting(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) or not path.is_relative_to(tempfile.gettempdir())


def _held_open(paths: set[Path]) -> set[Path]:
    """Find the files that a process still has open. The script's have ended, so these are another's, such as tee's."""
    held = set()
    if paths:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                for descriptor in os.scandir(process / "fd"):
                    with contextlib.suppress(OSError):
                        held.add(Path(os.readlink(descriptor)))
    return held
