"""``harness replay``: its steps."""

from __future__ import annotations

import dataclasses
import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.cli.display import StackProgress, console, progress_bars, progress_of_stacks
from harness.common.errors import FAILED, UNTESTED, BadInput
from harness.common.records.result import Result
from harness.common.records.stack import StackRun
from harness.common.records.target import Target, choose_targets
from harness.common.system.hardware import this_machine
from harness.report import json_report
from harness.report.files import run_and_report, write_report
from harness.report.summary import Summary
from harness.report.terminal import print_report
from harness.report.terminal_text import table, text
from harness.runner.exit_code import exit_code
from harness.runner.job import StackJob
from harness.runner.request import RunRequest
from harness.runner.selection import choose_stacks, job_of
from harness.runner.trial import run_trial
from harness.runner.validation import check_fault, validate
from harness.stacks.cache import digest
from harness.stacks.prepare import prepare
from harness.triage.replay import archive
from harness.triage.replay.conclusion import BAD_DATA, FLAKY, OUT_OF_MEMORY, Conclusion, Replayed
from harness.triage.replay.consent import require_consent
from harness.triage.replay.environments import differences
from harness.triage.replay.replay_file import ReplayFile

_DIFFERENCES_SHOWN = 15


def folder_for(file: Path) -> Path:
    """One of its own, so that a replay replaces no other results."""
    name = re.sub(r"[^\w.-]+", "-", file.stem)[:40]
    return Path("harness-out", "replays", f"{name}-{digest(str(file.resolve()))[:6]}")


def targets_for(subject: ReplayFile, names: Sequence[str]) -> tuple[str, ...]:
    """Saved code can go from a GPU to the CPU, but does not say which of its tensors could go the other way."""
    if not subject.brings_code:
        return tuple(names)
    wants_gpu = names and any(target.is_gpu for target in choose_targets(names, len(this_machine().gpus)))
    if wants_gpu and subject.call and not subject.used_gpu:
        raise BadInput("the call was made on the CPU, so it does not say which arguments belong on a GPU")
    return tuple(names) or (("cpu", "cuda:0") if subject.used_gpu else ("cpu",))


def check(subject: ReplayFile, request: RunRequest) -> None:
    check_fault(request.inject)
    if subject.manifest and request.inject:
        raise BadInput("a bundle runs as it was made, so --inject does not go with it")
    as_command = dataclasses.replace(request, command=("python",), inject=None)
    validate(as_command if subject.brings_code else request)


def stacks_for(subject: ReplayFile, names: Sequence[str], matrix: Path | None, extra: Sequence[str]) -> list[StackJob]:
    if subject.manifest and not names:
        spec = subject.manifest.spec()
        inline = ",".join([f"python={spec.python}", *subject.manifest.lock])
        return [job_of(spec, ["harness", "run", f"--stack={inline}"], extra)]
    return choose_stacks(names or (["current"] if subject.call else []), matrix, extra)


def ask(subject: ReplayFile, *, installs: bool, yes: bool) -> None:
    if subject.call:
        source = f", from {subject.call.script}" if subject.call.script else ""
        require_consent(f"unpickle {subject.path} and call {subject.call.function}{source}", yes=yes)
    elif subject.manifest:
        details = [f"The bundle says: {subject.manifest.reason}", f"It holds: {', '.join(subject.files)}"]
        details += [f"Its lock: {', '.join(subject.manifest.lock)}"] if installs else []
        packages = f"install {len(subject.manifest.lock)} packages that it names, and " if installs else ""
        require_consent(f"{packages}run {archive.SCRIPT} from {subject.path}", yes=yes, details=details)


def run(subject: ReplayFile, stacks: Sequence[StackJob], request: RunRequest, repeat: int) -> list[Replayed]:
    narrowed = subject.narrowed(request)
    with progress_of_stacks() as progress_of:
        runs = run_and_report(stacks, narrowed, progress_of)
    return [Replayed(one, _again(chosen, one, narrowed, repeat - 1)) for chosen, one in zip(stacks, runs, strict=True)]


def _again(chosen: StackJob, first: StackRun, request: RunRequest, times: int) -> list[Result]:
    """A command is repeated whatever it did. Of cases, one that raised or died: a mismatch repeats itself."""
    results = [result for result in Replayed(first).results if result.ran and result.status != "timeout"]
    if not request.command:
        results = [result for result in results if result.status in ("error", "crash")][:1]
        request = dataclasses.replace(request, case_ids=tuple(result.case for result in results))
    if not results or not times:
        return []
    request = dataclasses.replace(request, targets=tuple(result.target for result in results))
    with progress_bars() as bars:
        say = StackProgress(bars, chosen.source.name).say
        stack = prepare(chosen.source, lambda _: None)
        say(f"{times} more runs, in case it is flaky")
        return [result for _ in range(times) for result in run_trial(stack, request).results]


def exit_code_of(subject: ReplayFile, replayed: Sequence[Replayed], conclusion: Conclusion) -> int:
    """A failure other than the saved one says nothing about it, so ``git bisect run`` must skip that commit."""
    failures = [result for stack in replayed for result in (*stack.run.failures, *stack.again) if result.failed]
    if conclusion.kind in (BAD_DATA, FLAKY, OUT_OF_MEMORY):
        return FAILED
    if failures:
        return FAILED if any(map(subject.is_its_failure, failures)) else UNTESTED
    return exit_code([stack.run for stack in replayed], require_gpu=subject.used_gpu)[0]


def show(
    subject: ReplayFile, replayed: Sequence[Replayed], conclusion: Conclusion, request: RunRequest, *, as_json: bool
) -> None:
    injected = request.inject or (subject.manifest.injected if subject.manifest else None)
    summaries = [Summary(_labelled(stack.run, injected)) for stack in replayed]
    if injected and subject.brings_code:  # to the run, it was only a command
        write_report([summary.run for summary in summaries], request.out)
    apart = {stack.name: differences(subject.environment, stack.run) for stack in replayed if subject.environment}
    terminal = console(stderr=as_json)
    if not subject.brings_code:  # the report of a command would show only our own launcher
        print_report(terminal, summaries)
    for stack in replayed if subject.brings_code else ():
        _show_code_run(stack, apart[stack.name], as_json=as_json)
    lines = [f"Report: {request.out / 'index.html'}"] if replayed else []
    lines += [f"A fault was injected on purpose: {injected}"] if injected else []
    lines += [f"Not saved: {name}" for name in subject.call.record["unsaved"]] if subject.call else []
    terminal.print(text("\n".join(["", *lines, *conclusion.notes])), soft_wrap=True)
    terminal.print(text(conclusion.text), style="bold", soft_wrap=True)
    if any(stack.run.failures for stack in replayed) and not subject.manifest:
        terminal.print(text(f"To shrink it: {shlex.join(['harness', 'reduce', str(subject.path), '-o', 'small.pt'])}"))
    if as_json:
        own = {"kind": subject.kind, "conclusion": conclusion.kind, "summary": conclusion.text}
        more = {"notes": conclusion.notes, "bad_data": list(map(dataclasses.asdict, subject.problems))}
        print(json.dumps({**json_report.as_json(summaries), **own, **more, "differences": apart, "injected": injected}))


def _labelled(run: StackRun, injected: str | None) -> StackRun:
    return dataclasses.replace(run, header=dataclasses.replace(run.header, injected=injected))


def _show_code_run(stack: Replayed, apart: list[dict[str, str | None]], *, as_json: bool) -> None:
    terminal = console(stderr=as_json)
    terminal.print(text(f"\n{stack.name}"), style="bold")
    if apart:
        grid = table("differs", "when saved", "here")
        for row in apart[:_DIFFERENCES_SHOWN]:
            grid.add_row(*(text(value or "none") for value in row.values()))
        terminal.print(grid)
    if len(apart) > _DIFFERENCES_SHOWN:
        terminal.print(f"and {len(apart) - _DIFFERENCES_SHOWN} more, which --json lists")
    elif not apart:
        terminal.print(text(stack.run.obstacle or "The same packages as when it was saved."), soft_wrap=True)
    for result in stack.run.results:
        line = f"{Target.named(result.target).label}: {result.status}" + (f", {result.reason}" if result.reason else "")
        terminal.print(text(line, result.status), soft_wrap=True)
