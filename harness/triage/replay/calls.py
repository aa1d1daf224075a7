"""A call that ``capture`` or ``locate`` saved, as the controller sees it: read, and never run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.common.errors import BadInput
from harness.common.records.signature import Failure
from harness.stacks.prepare import staged_suite

FORMAT = 1
KEY = "harness_capture"
"""The file is a ``torch.save`` dict with this key. Its arguments are plain data under ``call``."""


def call_command(path: Path | str, inject: str | None = None) -> tuple[str, ...]:
    """The command that runs the saved call on any stack. It runs code that the file names: ask first.

    ``path`` may be ``{}``, for a search that fills it in. It exits with 125 where the call cannot be made.
    """
    script = staged_suite() / "harness" / "instack" / "tracing" / "startup" / "rerun_call.py"
    return ("python", str(script), str(path), *([os.path.abspath(inject)] if inject else []))


@dataclass(frozen=True)
class Call:
    record: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> Call | None:
        """None for any other file, a damaged one too: its own reader says what is wrong with it."""
        from harness.common.formats.torch_file import read_torch_file

        try:
            record = read_torch_file(path)
        except BadInput:
            return None
        if not isinstance(record, dict) or KEY not in record:
            return None
        if not isinstance(record[KEY], int) or record[KEY] > FORMAT:
            raise BadInput(f"{path} has format {record[KEY]!r}; upgrade the harness to read it")
        if not _is_whole(record):
            raise BadInput(f"{path}: a saved call, but a damaged one")
        return cls(record)

    @property
    def function(self) -> str:
        module, _, name = self.record["function"].partition(":")
        return name if module in ("", "__main__", "__mp_main__") else f"{module}.{name}"

    @property
    def script(self) -> str | None:
        return (self.record.get("source") or {}).get("script")

    @property
    def used_gpu(self) -> bool:
        notes = [*self.record["notes"].values(), *(self.record.get("objects") or {}).get("notes", {}).values()]
        return any(str(note.get("device")).startswith("cuda") for note in notes)

    @property
    def failure(self) -> Failure | None:
        """What it raised when it was saved. None after a crash, and where only a value was wrong."""
        trace = self.record.get("failure")
        return Failure.of_exit(1, trace, expected=True) if trace else None


def _is_whole(record: Mapping[str, Any]) -> bool:
    def holds(table: Any, **kinds: Any) -> bool:
        return isinstance(table, dict) and all(isinstance(table.get(key), kind) for key, kind in kinds.items())

    def are_notes(notes: Any) -> bool:
        return isinstance(notes, dict) and all(holds(note, kind=str) for note in notes.values())

    source, objects = record.get("source"), record.get("objects")
    return (
        holds(record, function=str, call=dict, settings=dict, unsaved=list, failure=str | None, located=dict | None)
        and holds(record.get("environment"), versions=dict, packages=dict)
        and are_notes(record.get("notes"))
        and (objects is None or (holds(objects, held=list) and are_notes(objects.get("notes"))))
        and (source is None or holds(source, script=str | None, path=list))
    )
