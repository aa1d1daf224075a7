"""Keeps a pytest process's running case and its stderr in files, so that its parent can report a crash."""

from __future__ import annotations

import json
import os
from pathlib import Path

from harness.common.records.result import Result
from harness.common.records.signature import Failure
from harness.common.system.processes import read_log


class CrashNote:
    def __init__(self, scratch: Path, worker: str = "main") -> None:
        self._note = scratch / f"{worker}.json"
        self.log = scratch / f"{worker}.log"

    def write(self, case: Result) -> None:
        self._put(json.dumps(case.to_json()))

    def clear(self) -> None:
        self._put("")

    def _put(self, line: str) -> None:
        """Write over the first line. To empty the file each time would make the file system flush it."""
        with open(os.open(self._note, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
            stream.write(f"{line}\n".encode())

    def result(self, exit_code: int | None) -> Result | None:
        """Give the result of the case that the process died in, if it died in one."""
        if not self._note.exists():
            return None
        text = self._note.read_text("utf-8").partition("\n")[0]
        if not text:
            return None
        self.clear()
        case = Result.from_json(json.loads(text))
        if case.failed or case.shortage:  # a process that ends itself has already said why
            return case
        return case.failing(Failure.of_exit(exit_code, read_log(self.log)))
