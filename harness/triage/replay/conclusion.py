"""From a file's results on every stack and target to the kind of failure that it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.common.records.result import PASS, Result
from harness.common.records.shortage import NO_MEMORY
from harness.common.records.stack import StackRun
from harness.common.records.target import Target
from harness.triage.replay.replay_file import ReplayFile

BAD_DATA, OUT_OF_MEMORY, FLAKY, GPU_ONLY, VERSION = "bad-data", "out-of-memory", "flaky", "gpu-only", "version"
TARGET_ONLY, REPRODUCED, NOT_REPRODUCED, NOT_RUN = "target-only", "reproduced", "not-reproduced", "not-run"
_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class Replayed:
    """One stack's results on the file."""

    run: StackRun
    again: Sequence[Result] = ()
    """Of further runs of the same cases."""

    @property
    def name(self) -> str:
        return self.run.header.name

    @property
    def results(self) -> list[Result]:
        """Without failed imports, which are not the file's doing."""
        return [result for result in (*self.run.results, *self.again) if result.key in self.run.planned]


@dataclass(frozen=True)
class Conclusion:
    kind: str
    text: str
    notes: list[str] = field(default_factory=list)


def conclude(subject: ReplayFile, stacks: Sequence[Replayed]) -> Conclusion:
    everything = [(stack, result) for stack in stacks for result in stack.results]
    failed = [(stack, result) for stack, result in everything if subject.is_its_failure(result)]
    others = {f"{s.name} fails in another way: {r.reason}" for s, r in everything if r.failed and (s, r) not in failed}
    notes = sorted(others)
    if subject.used_gpu and not any(stack.run.ran_on_gpu for stack in stacks):
        notes.append("It failed on a GPU, and nothing ran on one here.")

    # A graph may have cycles, and a mask infinities. In a call that succeeds, they did no harm.
    problems = [problem for problem in subject.problems if problem.kind != "cycle" or failed]
    kind, text = _from_results(everything, failed)
    if problems and (subject.kind != "capture" or kind in (REPRODUCED, NOT_RUN)):
        more = [f"and {len(problems) - _PROBLEMS_SHOWN} more"] if len(problems) > _PROBLEMS_SHOWN else []
        listed = "; ".join([*map(str, problems[:_PROBLEMS_SHOWN]), *more])
        return Conclusion(BAD_DATA, f"Bad data: {listed}", [text, *notes] if failed else notes)
    return Conclusion(kind, text, [*(f"In the file, {one}" for one in subject.problems[:_PROBLEMS_SHOWN]), *notes])


def _from_results(everything: list[tuple[Replayed, Result]], failed: list[tuple[Replayed, Result]]) -> tuple[str, str]:
    starved = [(stack, result) for stack, result in everything if result.shortage == NO_MEMORY]
    passed = [(stack, result) for stack, result in everything if result.status == PASS]
    if not failed:
        if starved:
            return OUT_OF_MEMORY, f"Out of memory: {_where(*starved[0])}"
        if not any(result.ran for _, result in everything):
            reasons = dict.fromkeys(result.reason or "" for _, result in everything)
            return NOT_RUN, f"Nothing could be run: {'; '.join(reasons) or 'no stack could be had'}"
        targets = ", ".join(dict.fromkeys(Target.named(result.target).label for _, result in passed))
        return NOT_REPRODUCED, f"Not reproduced: {len(passed)} runs passed" + (f", on {targets}" if targets else "")

    for stack, result in failed:
        tries = [other.status for other in stack.results if other.key == result.key and other.ran]
        if result.status == FLAKY or PASS in tries:
            count = f" ({len(tries) - tries.count(PASS)} of {len(tries)} runs failed)" if PASS in tries else ""
            return FLAKY, f"Flaky{count}: {_where(stack, result)}"
    stack, first = failed[0]
    same_case = [(other, result) for other, result in passed if result.case == first.case]
    good_stacks = dict.fromkeys(other.name for other, result in same_case if result.target == first.target)
    good_targets = [result.target for other, result in same_case if other is stack]
    only_there = f" It passes on {', '.join(good_stacks)}." if good_stacks else ""
    if "cpu" in good_targets and all(Target.named(result.target).is_gpu for _, result in failed):
        return GPU_ONLY, f"GPU only: {_where(stack, first)}. The CPU is right.{only_there}"
    if good_stacks:
        return VERSION, f"Tied to a version: {_where(stack, first)}.{only_there}"
    if good_targets:
        labels = ", ".join(dict.fromkeys(Target.named(name).label for name in good_targets))
        return TARGET_ONLY, f"Tied to a target: {_where(stack, first)}. It passes on {labels}."
    return REPRODUCED, f"Reproduced wherever it ran: {_where(stack, first)}"


def _where(stack: Replayed, result: Result) -> str:
    stage = "" if result.stage == "command" else f"{result.stage} "
    return f"{stage}on {stack.name}, {Target.named(result.target).label}: {result.reason}"
