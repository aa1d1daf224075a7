"""The answers so far, kept beside the output. The search is deterministic, so replaying them resumes it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from harness.triage.reduce.candidate_test import OriginalFailure

FORMAT = 1


class ResumeLog:
    """JSON Lines: the question and the original's failure, and then each candidate's hash and whether it failed."""

    def __init__(self, out: Path, question: str, *, resume: bool) -> None:
        self.path = out.with_name(f"{out.name}.reduce.jsonl")
        self._header = {"format": FORMAT, "question": question}
        self.wanted: OriginalFailure | None = None
        self.answers: dict[str, bool] = {}
        if resume:
            self._read()

    def _read(self) -> None:
        """Up to a line that a kill has torn. One about another question is of no use."""
        with contextlib.suppress(FileNotFoundError, LookupError, TypeError, ValueError, StopIteration):
            lines = map(json.loads, self.path.read_text("utf-8").splitlines())
            header = next(lines)
            if all(header[key] == value for key, value in self._header.items()):
                self.wanted = OriginalFailure(**header["failure"])
                for line in lines:
                    self.answers[line["candidate"]] = line["fails"] is True

    def begin(self, wanted: OriginalFailure) -> None:
        self.wanted = wanted
        self._write("w", {**self._header, "failure": dataclasses.asdict(wanted)})
        for candidate, fails in list(self.answers.items()):
            self.add(candidate, fails)

    def add(self, candidate: str, fails: bool) -> None:
        self.answers[candidate] = fails
        self._write("a", {"candidate": candidate, "fails": fails})

    def _write(self, mode: str, line: dict[str, Any]) -> None:
        with self.path.open(mode, encoding="utf-8") as stream:
            stream.write(json.dumps(line) + "\n")
