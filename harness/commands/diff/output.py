"""Says what a comparison found: as lines, as JSON, as Markdown, and as results for the gate."""

from __future__ import annotations

import dataclasses
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.commands.bisect.answer import BisectOutput
from harness.commands.diff.comparison import Judged
from harness.commands.diff.departure import Departure, described
from harness.commands.diff.growth import MEMORY, TIME, Growth, Limits
from harness.commands.diff.notes import comparison_notes, gap_lines, side_notes
from harness.commands.diff.recordings import Origin, Recording
from harness.commands.diff.runs import DIFFERENT, EQUAL, FAILED, NO_ANSWER, UNSTEADY, Verdict
from harness.commands.diff.script_results import ScriptResult, script_results
from harness.commands.diff.seeds import why_seeds_differ
from harness.commands.diff.wrong_operation import WrongOperation
from harness.common import errors
from harness.common.output import counted, listed
from harness.common.packages import PackageChange, version_changes
from harness.common.records import recording
from harness.common.records.journal import Journal
from harness.common.records.result import PASS, Result
from harness.common.records.signature import Failure
from harness.common.records.stack import Environment, Header, StackRun
from harness.report.markdown_text import code_block

FORMAT = 1
_OUTPUTS_SHOWN, _LINES_SHOWN, _LAYERS_SHOWN, _LOG_LINES, _LINE_LENGTH = 10, 5, 5, 12, 300
_COMPARATIVES = {TIME: "slower", MEMORY: "larger"}


@dataclass
class DiffOutput:
    verdict: Verdict
    wrong_operation: WrongOperation | None = None
    grown: list[Growth] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)
    blamed: BisectOutput | None = None
    last_line: str = ""
    """Tells the terminal where the page or the baseline is."""

    @cached_property
    def judged(self) -> list[Judged]:
        if not self.verdict.comparison:
            return []
        return list(self.verdict.comparison.judged.values())

    @property
    def recordings(self) -> list[Recording]:
        if comparison := self.verdict.comparison:
            return [comparison.before, comparison.after]
        return [self.verdict.reference.recording]

    @property
    def origins(self) -> list[Origin]:
        return [side.origin for side in self.recordings]

    @property
    def command(self) -> str:
        return shlex.join(self.verdict.reference.script.command)

    @property
    def excessive(self) -> list[Growth]:
        """List what has grown past ``--max-slowdown`` or ``--max-memory``."""
        return list(filter(self.limits.are_exceeded_by, self.grown))

    @property
    def exit_code(self) -> int:
        if self.verdict.outcome == NO_ANSWER:
            return errors.UNTESTED
        if self.verdict.outcome == EQUAL and not self.excessive:
            return errors.FINE
        return errors.FAILED

    @cached_property
    def layers(self) -> list[Judged]:
        return [judged for judged in self.judged if judged.value.role not in recording.RESULTS]

    @cached_property
    def first(self) -> Departure | None:
        departing = next((judged for judged in self.layers if judged.departs), None)
        if not departing or self.verdict.outcome != DIFFERENT:
            return None
        return Departure.of(departing, self.recordings[-1])

    @cached_property
    def outputs(self) -> list[ScriptResult]:
        return script_results(self.judged)

    @cached_property
    def why_seeds_differ(self) -> str | None:
        return why_seeds_differ(self.recordings[0], self.recordings[-1])

    @property
    def packages(self) -> list[PackageChange]:
        return version_changes(self.origins[0].versions, self.origins[-1].versions)

    @property
    def headline(self) -> str:
        verdict, sides = self.verdict, " and ".join(map(str, self.origins))
        if verdict.outcome == FAILED:
            return f"No answer: the script fails on {sides}."
        if verdict.outcome == UNSTEADY and verdict.unsteady:
            return f"No answer: the script differs from itself on {verdict.unsteady[0]}."
        if verdict.outcome == NO_ANSWER:
            return f"No answer: not all could be compared on {sides}."
        if not verdict.comparison:
            return f"Recorded {counted(len(self.recordings[0].values), 'value')} of {sides}."
        if verdict.outcome == DIFFERENT:
            return f"Different: {sides}."
        margin = "rounding"
        if verdict.comparison.tolerance is not None:
            margin = f"{verdict.comparison.tolerance:g}"
        return f"Equal within {margin}{''.join(self._reservations())}: {sides}."

    def _reservations(self) -> Iterator[str]:
        if ignored := self.verdict.reference.script.ignored:
            yield f", apart from the ignored {listed(ignored)}"
        if self.why_seeds_differ:
            yield ", though a seeded run does not reproduce"
        if self.grown:
            comparatives = dict.fromkeys(_COMPARATIVES[growth.resource] for growth in self.excessive or self.grown)
            yield f", but {' and '.join(comparatives)}"
        if self.excessive:
            yield " than allowed"

    def findings(self) -> Iterator[str]:
        verdict = self.verdict
        if self.first:
            first, *rest = self.first.lines()
            yield from (f"First to depart: {first}", *rest)
        if verdict.narrowed:
            yield f"In the compiled code it begins at {verdict.narrowed.value.module}: {described(verdict.narrowed)}"
        if verdict.unsteady:
            origin, place = verdict.unsteady
            first, *rest = Departure.of(place, self.recordings[0]).lines()
            yield from (f"Two runs on {origin} first differ in {first}", *rest)
        if self.wrong_operation:
            yield from self.wrong_operation.lines()
        elif verdict.unsteady:
            yield "Seed its generators, have it keep its state under {tmp}, or leave that out with --ignore."
        for side in self.recordings:
            if side.failure:
                yield f"It fails on {side.origin}: {side.failure.reason}"
                yield from (f"  {line}" for line in side.failure.log.splitlines()[-_LOG_LINES:])
        yield from gap_lines(gap for gap in verdict.gaps if gap.prevents_verdict)
        for resource, comparative in _COMPARATIVES.items():
            for growth in self.grown_in(resource)[:_LAYERS_SHOWN]:
                yield f"{comparative.capitalize()}: {growth}"
        if self.why_seeds_differ:
            yield f"Both sides were given the same random numbers. Their own differ: {self.why_seeds_differ}."

    def grown_in(self, resource: str) -> list[Growth]:
        return [growth for growth in self.grown if growth.resource == resource]

    def notes(self) -> Iterator[str]:
        yield from side_notes(self.recordings)
        if self.verdict.comparison:
            yield from comparison_notes(self.verdict.comparison)
        yield from gap_lines(gap for gap in self.verdict.gaps if not gap.prevents_verdict)

    def lines(self) -> Iterator[str]:
        yield from self._summary()
        if self.last_line:
            yield self.last_line

    def _summary(self) -> Iterator[str]:
        yield self.headline
        yield from self.findings()
        differing = [output for output in self.outputs if not output.equal]
        for output in differing[:_OUTPUTS_SHOWN]:
            yield f"{output.name} differs: {output.description}"
            for line in output.changed_lines[:_LINES_SHOWN]:
                yield f"  {textwrap.shorten(str(line), _LINE_LENGTH)}"
        if differing[_OUTPUTS_SHOWN:]:
            yield f"These differ too: {listed(output.name for output in differing[_OUTPUTS_SHOWN:])}"
        yield from self.notes()
        if self.packages:
            yield f"Packages that differ: {listed(map(str, self.packages), 8)}."
        yield from blame_lines(self.blamed)

    def markdown(self) -> str:
        """Write a summary. Every line goes in a block, so that none is read as Markdown."""
        text = "\n".join([f"$ {self.command}", *self._summary()])
        return f"### harness diff: {self.verdict.outcome}\n\n{code_block(text, 60_000)}\n"

    def to_json(self) -> dict[str, Any]:
        unsteady, narrowed = self.verdict.unsteady, self.verdict.narrowed
        return {
            "format": FORMAT,
            "equal": self.verdict.outcome == EQUAL,
            "outcome": self.verdict.outcome,
            "reason": self.headline,
            "sides": [
                {
                    "stack": side.origin.stack,
                    "target": side.origin.target,
                    "stand_in": side.origin.is_stand_in,
                    "injected": side.origin.injected,
                    "failure": side.failure and side.failure.reason,
                }
                for side in self.recordings
            ],
            "packages": packages_json(self.packages),
            "first": self.first and self.first.to_json(),
            "differs_from_itself": unsteady and Departure.of(unsteady[1], self.recordings[0]).to_json(),
            "inside_compiled": narrowed and Departure.of(narrowed, self.recordings[-1]).to_json(),
            "wrong_operation": self.wrong_operation and self.wrong_operation.to_json(),
            "seeded_run_differs": self.why_seeds_differ,
            "slower": [growth.to_json() for growth in self.grown_in(TIME)],
            "larger": [growth.to_json() for growth in self.grown_in(MEMORY)],
            "not_compared": [{"name": gap.name, "reason": gap.reason} for gap in self.verdict.gaps],
            "outputs": [output.to_json() for output in self.outputs],
            "compared": len(self.judged),
            "notes": list(self.notes()),
            **blame_json(self.blamed),
        }

    def write_results(self, folder: Path, rerun: Sequence[str]) -> None:
        """Store the verdict as the result of one case, so that ``harness report`` can gate on it."""
        last, result = self.recordings[-1], self._result()
        origin, selection = last.origin, ["--", *self.verdict.reference.script.command]
        header = Header(origin.stack, list(rerun), origin.machine, "standard", 0, selection, injected=origin.injected)
        packages = {name: version for name, version in origin.versions.items() if name != "python"}
        environment = Environment({"python": origin.versions["python"]}, packages=packages)
        run = StackRun(header, environment, {result.key: result}, {result.key: result}, ended=True)
        Journal.of(folder, origin.stack, origin.machine).write(run)

    def _result(self) -> Result:
        last, outcome = self.recordings[-1], self.verdict.outcome
        result = Result(f"diff {self.command}", last.origin.target, "diff")
        if last.failure and last.failure.signature:
            return result.failing(Failure(last.failure.signature, last.failure.reason or "", last.failure.log))
        if outcome == NO_ANSWER:
            return result.with_(reason=next(self.findings()))
        if outcome == EQUAL and self.excessive:
            growth = self.excessive[0]
            return result.failing(Failure.mismatch("diff", growth.name, f"{_COMPARATIVES[growth.resource]}: {growth}"))
        if outcome == EQUAL:
            return result.with_(status=PASS)
        if self.first:
            place = self.first.module or self.first.what
            reason = next(self.findings())
        else:
            place = listed(output.name for output in self.outputs if not output.equal)
            reason = f"these differ: {place}"
        if outcome == UNSTEADY:
            return result.failing(Failure.mismatch("diff", place, next(self.findings()), "flaky"))
        return result.failing(Failure.mismatch("diff", place, reason))


def packages_json(changes: Sequence[PackageChange]) -> list[dict[str, Any]]:
    return [{"name": change.package, "before": change.before, "after": change.after} for change in changes]


def blame_lines(blamed: BisectOutput | None) -> Iterator[str]:
    if blamed:
        yield "Bisected:"
        yield from (f"  {line}" for line in blamed.lines() if not line.startswith("Signature: mismatch diff"))


def blame_json(blamed: BisectOutput | None) -> dict[str, Any]:
    if not blamed:
        return {"culprits": [], "blame": None}
    answer = blamed.answer
    return {
        "culprits": list(map(dataclasses.asdict, answer.culprits)),
        "blame": {"outcome": "found" if answer.is_found else "inconclusive", "reason": answer.reason},
    }
