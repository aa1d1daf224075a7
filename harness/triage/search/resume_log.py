"""Keeps a search's answers in a JSON Lines file. The searches are deterministic, so replaying them resumes one."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.runner.request import RunRequest

T = TypeVar("T")


class ResumeLog:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, kind: type[T]) -> list[T]:
        """Return the records of this kind. A line that a kill has cut short is skipped."""
        records = []
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with contextlib.suppress(ValueError, msgspec.ValidationError):
                records.append(msgspec.convert(json.loads(line), kind))
        return records

    def append(self, record: object) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as stream:
            stream.seek(max(stream.tell() - 1, 0))
            if stream.read() not in (b"", b"\n"):  # the last line is unfinished
                stream.write(b"\n")
            stream.write(f"{json.dumps(msgspec.to_builtins(record))}\n".encode())

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def key_text(label: str, source: object, fields: str, **fixed: object) -> str:
    """Spell out the named fields for a log's key. Stored logs are found by this text, so it must never change."""
    values = {name: getattr(source, name) for name in fields.split()} | fixed
    return f"{label}({', '.join(f'{name}={value!r}' for name, value in values.items())})"


def request_key(request: RunRequest) -> str:
    fields = "out targets depth seed keyword case_ids case_folders input_folders command timeout inject"
    return key_text("RunRequest", request, fields, exit_first=False, resume=False, jobs=1, gpus=None, batch="")
