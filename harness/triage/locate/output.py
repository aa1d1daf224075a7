"""Describes what ``locate`` found, as lines for people and as JSON."""

from __future__ import annotations

import collections
import linecache
import shlex
from dataclasses import dataclass
from typing import Any

from harness.common.errors import FAILED, FINE, UNTESTED
from harness.common.output import listed
from harness.common.records import trace
from harness.common.records.target import Target
from harness.common.records.trace import CHECKED, REPEATED, UNCHECKED
from harness.triage.locate.tracing_run import Located

FORMAT = 1
_OPS_SHOWN = 6
_VERBS = {
    trace.MISMATCH: "is wrong",
    trace.NAN: "makes a NaN",
    trace.DIFFERS: "differs from the other stack",
    trace.ERROR: "raises",
    trace.CRASH: "crashes",
    trace.TIMEOUT: "hangs",
}
_REPEATED = "there is no higher precision, so they were only run twice"


@dataclass(frozen=True)
class LocateOutput:
    located: Located
    stack: str
    target: str | None
    against: str | None
    injected: str | None

    @property
    def outcome(self) -> str:
        result = self.located.result
        if self.located.first:
            return "found"
        if result and result.failed:
            return "inconclusive"
        return "clean" if result and result.ran and self.located.trace.total(CHECKED) else "not-run"

    @property
    def exit_code(self) -> int:
        return {"clean": FINE, "not-run": UNTESTED}.get(self.outcome, FAILED)

    def _not_checked(self) -> dict[str, collections.Counter[str]]:
        groups: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for (how, op, reason), count in self.located.trace.counts.most_common():
            if how != CHECKED:
                groups[reason or _REPEATED][op] += count
        return groups

    def as_json(self) -> dict[str, Any]:
        first, result = self.located.first, self.located.result
        keys = ("op", "file", "line", "kind", "detail", "backward", "rank", "number", "inputs")
        return {
            "format": FORMAT,
            "outcome": self.outcome,
            "first": first and {key: getattr(first, key) for key in keys},
            **{how: self.located.trace.total(how) for how in (CHECKED, REPEATED, UNCHECKED)},
            "not_checked": [{"reason": reason, "ops": dict(ops)} for reason, ops in self._not_checked().items()],
            "processes": self.located.trace.processes,
            "script": result and {"status": result.status, "reason": result.reason},
            "stack": self.stack,
            "target": self.target or (result and result.target),
            "stand_in": Target.named(self.target or "cpu").is_stand_in,
            "against": self.against,
            "injected": self.injected,
        }

    def lines(self) -> list[str]:
        checked, count = self.located.trace.total(CHECKED), self.located.trace.processes
        reference = self.against or "NumPy, or the CPU at higher precision"
        where = f"{self.stack}, {Target.named(self.target).label}" if self.target else self.stack
        processes = "1 process" if count == 1 else f"{count} processes"
        lines = [f"Checked {checked:,} operations in {processes} on {where}, against {reference}."]
        for reason, ops in self._not_checked().items():
            names = listed((op for op, _ in ops.most_common()), _OPS_SHOWN)
            lines.append(f"Not checked, {ops.total():,}: {reason} ({names})")
        if self.injected:
            lines.append(f"A fault was injected on purpose: {self.injected}")
        return [*lines, "", *self._verdict()]

    def _verdict(self) -> list[str]:
        first, result = self.located.first, self.located.result
        if first is None:
            if self.outcome == "not-run":
                why = result.reason if result and not result.ran else "the script ran no operation that has a reference"
                return [f"Nothing was checked: {why}."]
            if result and result.failed:
                return [f"None of those checked is wrong, and the script failed outside them: {result.reason}"]
            return ["None of those checked is wrong."]
        during = f", in {first.backward} of the backward pass" if first.backward else ""
        rank = "" if first.rank is None else f" of rank {first.rank}"
        lines = [f"{first.op} {_VERBS[first.kind]}{during} (operation {first.number:,}{rank})", f"  {first.detail}"]
        if first.file and first.line:
            lines += [f"  {first.file}:{first.line}", f"    {linecache.getline(first.file, first.line).strip()}"]
        if not first.inputs:
            return [*lines, "Its inputs could not be saved."]
        replay = shlex.join(["harness", "replay", first.inputs, "--stack", self.stack])
        return [*lines, f"Its inputs are saved: {replay}"]
