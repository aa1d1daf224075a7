"""Stores a stack's results as JSON Lines, appended as they come, so that a kill loses nothing."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, Iterable, Mapping

from harness.common.errors import BadInput
from harness.common.files import replace_file
from harness.common.records.result import FAILURES, Result
from harness.common.records.stack import Environment, Header, StackRun

FORMAT = 1


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, out: Path, name: str, machine: Mapping[str, Any]) -> Journal:
        """Name the file of one stack on one kind of machine. The hash keeps apart names that spell alike."""
        digest = hashlib.sha256(json.dumps([name, machine], sort_keys=True).encode()).hexdigest()[:8]
        readable = re.sub(r"[^A-Za-z0-9.]+", "-", name)[-60:].strip("-.") or "stack"
        return cls(out / "results" / f"{readable}-{digest}.jsonl")

    def begin(self, header: Header) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists() and b'{"type": "result"' in self.path.read_bytes():
            # A mistyped option must not cost an hour's results.
            (self.path.parent / "previous").mkdir(exist_ok=True)
            replace_file(self.path.parent / "previous" / self.path.name, self.path.read_bytes())
        replace_file(self.path, _line("run", {"format": FORMAT, **dataclasses.asdict(header)}))

    def add_environment(self, environment: Environment) -> None:
        self._append("environment", dataclasses.asdict(environment))

    def add_plan(self, cases: Iterable[Result]) -> None:
        cases = list(cases)
        rows = [[case.case, case.target, case.stage, case.kind] for case in cases]
        self._append("plan", {"cases": rows, "known": {case.case: case.known for case in cases if case.known}})

    def add_result(self, result: Result) -> None:
        self._append("result", {key: value for key, value in result.to_json().items() if value})

    def end(self, obstacle: str | None = None) -> None:
        self._append("end", {"obstacle": obstacle})

    def _append(self, kind: str, fields: Mapping[str, Any]) -> None:
        # One write in append mode, so that the lines of xdist's workers never interleave.
        with self.path.open("ab", buffering=0) as stream:
            line = _line(kind, fields)
            if stream.write(line) != len(line):
                raise OSError(f"no space left to write {self.path}")

    def drop_torn_line(self) -> None:
        """Make a file whose writer was killed fit to append to."""
        os.truncate(self.path, self.path.read_bytes().rfind(b"\n") + 1)

    def drop_last_failures(self) -> None:
        """Before going on after an interruption, which may itself have failed the last cases."""
        self.drop_torn_line()
        lines = self.path.read_bytes().splitlines(keepends=True)
        while json.loads(lines[-1])["type"] == "end" or json.loads(lines[-1]).get("status") in FAILURES:
            lines.pop()
        replace_file(self.path, b"".join(lines))

    def read(self) -> StackRun:
        return JournalReader(self.path).read()


class JournalReader:
    """Follows a file of results as it grows, and parses each line once."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset, self._lines = path, 0, 0
        self._runs: list[StackRun] = []

    def read(self) -> StackRun:
        with self._path.open("rb") as stream:
            stream.seek(self._offset)
            for line in stream:
                try:
                    if line.strip():
                        self._apply(json.loads(line))
                except (AttributeError, LookupError, TypeError, ValueError) as error:
                    if not line.endswith(b"\n"):  # its writer is still at it, or was killed
                        break
                    raise BadInput(f"{self._path}, line {self._lines + 1}: not a line of results ({error})") from error
                self._offset, self._lines = self._offset + len(line), self._lines + 1
        if not self._runs:
            raise BadInput(f"{self._path} holds no results")
        return self._runs[-1]

    def _apply(self, fields: dict[str, Any]) -> None:
        kind = fields["type"]
        if not self._runs:
            if fields["format"] > FORMAT:
                raise BadInput(f"{self._path} has format {fields['format']}; upgrade the harness to read it")
            self._runs.append(StackRun(_build(Header, fields)))
        run = self._runs[-1]
        if kind == "environment":
            run.environment = _build(Environment, fields)
        elif kind == "plan":
            known = fields.get("known", {})
            for case, target, stage, case_kind in fields["cases"]:
                run.planned[case, target] = Result(case, target, stage, case_kind, known=known.get(case))
            run.collected += fields.get("collected", 0)
            run.uncollected += fields.get("uncollected", [])
        elif kind == "result":
            result = Result.from_json(fields)
            run.finished[result.key] = result
        elif kind == "end":
            run.ended, run.obstacle = True, fields["obstacle"]


def results_folder(folder: Path) -> Path:
    """Find the results, given either an output folder or its ``results``."""
    return (folder / "results" if (folder / "results").is_dir() else folder).resolve()


def read_runs(folder: Path) -> list[StackRun]:
    """Read every run in a folder, the oldest first."""
    paths = sorted(results_folder(folder).glob("*.jsonl"))
    runs = [Journal(path).read() for path in paths if not path.name.startswith(".")]
    return sorted(runs, key=lambda run: run.header.started)


def _line(kind: str, fields: Mapping[str, Any]) -> bytes:
    return (json.dumps({"type": kind, **fields}) + "\n").encode()


def _build(record: Any, fields: Mapping[str, Any]) -> Any:
    return record(**{field.name: fields[field.name] for field in dataclasses.fields(record) if field.name in fields})
