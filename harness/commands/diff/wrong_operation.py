"""Looks for a bug of torch's behind a layer that differs from itself, or whose values explode."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.commands.diff.runs import Verdict
from harness.commands.diff.sides import DiffSide
from harness.commands.locate.known import known_issues
from harness.commands.locate.tracing_run import LocateOptions, locate
from harness.common.known.catalogue import Issue
from harness.common.records import recording
from harness.stacks.prepare import Say


@dataclass(frozen=True)
class WrongOperation:
    side: str
    op: str
    issues: Sequence[Issue]
    """The catalogued bugs in it whose probes fail on this side."""

    def lines(self) -> Iterator[str]:
        if not self.issues:
            yield f"On {self.side}, {self.op} computes wrongly. `harness locate` shows where, and saves its inputs."
        for issue in self.issues:
            yield f"On {self.side}, {self.op} has the known bug {issue.id}: {issue.title}."
            yield f"  Workaround: {issue.workaround}"

    def to_json(self) -> dict[str, Any]:
        return {"side": self.side, "op": self.op, "known": [issue.id for issue in self.issues]}


def find_wrong_operation(verdict: Verdict, sides: Sequence[DiffSide], say: Say) -> WrongOperation | None:
    for side in _suspects(verdict, sides):
        say(f"running {side} with each operation checked, in case a bug of torch's is the cause")
        with tempfile.TemporaryDirectory(prefix="harness-") as folder:
            options = LocateOptions(Path(folder), side.inject, allow_nan=True)
            wrong = locate(side.stack, side.subject(verdict.reference.script), say, options).first
        if wrong:
            return WrongOperation(str(side), wrong.op, known_issues(side.stack, side.inject, [wrong]).get(wrong.op, ()))
    return None


def _suspects(verdict: Verdict, sides: Sequence[DiffSide]) -> Sequence[DiffSide]:
    if verdict.unsteady:
        origin, place = verdict.unsteady
        is_given = place.value.role == recording.WEIGHT or (
            place.value.role == recording.INPUT and place.value.caller is None
        )
        if is_given or place.value.role in recording.RESULTS:
            return []
        if origin is verdict.reference.recording.origin:
            return sides[:1]
        return sides[-1:]
    first = verdict.comparison and verdict.comparison.first_departure
    if first and first.ruling.is_explosion and first.value.role in recording.GRADIENTS:
        return sides
    return []
