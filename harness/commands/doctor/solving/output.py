"""Shows what the search for a fix came to, with the command for the user's own installer."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.commands.doctor.output import DoctorOutput
from harness.commands.doctor.solving.fixes import ADD, GO_BACK, UPGRADE, Fix
from harness.commands.doctor.solving.solver import Solution
from harness.common.errors import FAILED, FINE, UNTESTED
from harness.common.output import listed
from harness.stacks.resolving.torch_builds import index_of

_WAYS = {ADD: "It only adds", UPGRADE: "It upgrades", GO_BACK: "It goes back"}
_NEXT = {
    "no-fix": "Python's own releases are not searched, nor is the code that is yours.",
    "no-script": "Give the command that fails, after --.",
    "not-shown": "Run `harness doctor --solve -- COMMAND` in the environment that fails.",
}


@dataclass(frozen=True)
class SolveOutput:
    """What ``--solve`` found. Its lines follow those of the diagnosis, which are shown before the search."""

    diagnosed: DoctorOutput
    solution: Solution
    installer: Sequence[str] = ()

    @property
    def exit_code(self) -> int:
        healthy = self.diagnosed.exit_code
        return {"fixed": FINE, "healthy": healthy, "not-run": UNTESTED}.get(self.solution.outcome, FAILED)

    def lines(self) -> Iterator[str]:
        solution = self.solution
        yield ""
        if solution.outcome == "fixed":
            best, *others = [fix for fix in solution.fixes if fix.verified]
            yield from self._fix_lines("Fix, verified", best)
            yield f"  {solution.summary}"
            yield "  The test passes with the change, and every module that imports what moved still imports."
            if solution.asks_for_name:
                yield "  The test only asks for the name that was missed. The call that failed was not run."
            for fix in others:
                yield from self._fix_lines("Or, verified too", fix)
        else:
            yield "Nothing to fix" if solution.outcome == "healthy" and not self.exit_code else "No fix"
            yield f"  {solution.summary}"
            yield from (f"  Searched {what}." for what in solution.searched)
            if solution.outcome in _NEXT:
                yield f"  {_NEXT[solution.outcome]}"
        for fix in solution.fixes:
            if not fix.verified:
                yield f"  With {listed(fix.requirements, 6)} the test passes, but these imports are lost:"
                yield f"    {listed(fix.breaks, 5)}"
        yield from (f"  Not done without --yes: {step}." for step in solution.declined)
        if solution.script:
            yield from ("  The test:", *(f"    {line}" for line in solution.script.splitlines()))
        if solution.differences:
            yield "  How the rebuilt environment differs from yours:"
            yield from (f"    {difference}" for difference in solution.differences)

    def _fix_lines(self, heading: str, fix: Fix) -> Iterator[str]:
        yield f"{heading}: {listed(fix.requirements, 6)}"
        yield f"    {self._command(fix)}"
        yield f"  {_WAYS[fix.direction]}: {'; '.join(map(str, fix.changes))}"

    def _command(self, fix: Fix) -> str:
        from_conda = {pin.name for pin in fix.conda_pins}
        commands = []
        if from_conda:
            channels = (f"--channel={channel}" for channel in self.solution.channels)
            commands.append(shlex.join(["conda", "install", *channels, *map(str, fix.conda_pins)]))
        if wheels := [text for text in fix.requirements if text.partition("==")[0] not in from_conda]:
            commands.append(self._wheels_command(wheels))
        return " && ".join(commands)

    def _wheels_command(self, requirements: Sequence[str]) -> str:
        words, backend = list(self.installer), self.solution.torch_backend
        if "pip" in words:
            words.append("--no-deps")  # so that it makes the very change that was tested, and no other
            if backend and any("+" in text for text in requirements):
                words.append(f"--extra-index-url={index_of(backend)}")
        return shlex.join([*words, *requirements])

    def to_json(self) -> dict[str, Any]:
        keys = ("outcome", "summary", "script", "asks_for_name", "differences", "searched", "declined", "runs")
        fixes = [self._fix_json(fix) for fix in self.solution.fixes]
        found = {"fix": next(iter(fixes), None), "other_fixes": fixes[1:]}
        return self.diagnosed.to_json() | found | {"solve": {key: getattr(self.solution, key) for key in keys}}

    def _fix_json(self, fix: Fix) -> dict[str, Any]:
        shown = {"requirements": fix.requirements, "verified": fix.verified, "command": self._command(fix)}
        changes = list(map(dataclasses.asdict, fix.changes))
        return {**shown, "direction": fix.direction, "changes": changes, "breaks": fix.breaks}
