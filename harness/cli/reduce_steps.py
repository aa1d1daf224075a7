"""``harness reduce``: its steps."""

from __future__ import annotations

import dataclasses
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.cli.display import StackProgress, console, progress_bars
from harness.cli.file_steps import say
from harness.common.errors import FINE, UNTESTED, BadInput, NotRun
from harness.common.formats.document import Document, read_document
from harness.common.formats.lattice_text import TextOptions
from harness.common.formats.opening import naming
from harness.common.output import counted
from harness.runner.request import RunRequest
from harness.runner.trial import FILE, takes_file
from harness.runner.validation import validate
from harness.stacks.prepare import Source, prepare
from harness.triage.inspect import Limits
from harness.triage.inspect.tensors import calls_in
from harness.triage.reduce.candidate_test import CandidateTest
from harness.triage.reduce.documents import measure
from harness.triage.reduce.reduction import FLAKY, NOT_REPRODUCED, REDUCED, UNFINISHED, Effort, Reduction
from harness.triage.replay.calls import Call, call_command
from harness.triage.replay.consent import require_consent

_NOT_RUN, _INTERRUPTED = "not-run", "interrupted"
EXIT_CODES = {REDUCED: FINE, _NOT_RUN: UNTESTED, _INTERRUPTED: 130}
_ADVICE = {
    NOT_REPRODUCED: "it does not fail here, or not as --match asks; nothing was written. If flaky, try --repeat",
    FLAKY: "the result failed once and then passed: the failure is flaky, so try --repeat",
    UNFINISHED: "stopped at --max-runs; the same command goes on from here",
    _INTERRUPTED: "interrupted; the same command goes on from here",
}


@dataclass(frozen=True)
class Job:
    file: Path
    out: Path
    document: Document
    request: RunRequest
    case: str | None
    match: re.Pattern[str] | None
    inject: str | None


def read(file: Path, options: TextOptions) -> Document:
    if file.exists() and not file.is_file():
        raise BadInput(f"{file} is not a regular file")
    document = read_document(file, options)
    if document.kind in ("checkpoint", "audio"):
        raise BadInput(f"{file} is {document.kind}; reduce takes a lattice, a batch, a capture or tensors")
    if document.kind == "capture":
        Call.read(file)  # refuses a damaged one
    with naming(file):
        measure(document)  # as this does a malformed batch
    return document


def request_for(
    file: Path,
    document: Document,
    command: tuple[str, ...],
    case: str | None,
    target: str | None,
    timeout: float,
    inject: str | None,
    *,
    yes: bool,
) -> RunRequest:
    if command and case:
        raise BadInput("pass either --case or a command, not both")
    if command and not takes_file(command):
        raise BadInput("the command has no {}, which stands for the file, so it would never see a candidate")
    request = RunRequest(Path(), (target,) if target else (), command=command, timeout=timeout, inject=inject)
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        validate(dataclasses.replace(request, out=Path(folder)))
    if command:  # cases read the file as inspect does, but the user's command may well use torch.load
        if calls := calls_in(document.content):
            require_consent(f"hand your command a file of which {calls[0]}".partition(";")[0], yes=yes)
    elif document.kind == "capture":
        if case:
            raise BadInput("a capture runs its own call, so --case does not go with it")
        require_consent(f"run the code that {file} names", yes=yes)
        return dataclasses.replace(request, command=call_command(FILE, inject), inject=None)
    elif document.kind == "tensors" and document.format != "arrays":
        raise BadInput("no case takes loose tensors; give the command that fails: -- python script.py {}")
    return request


def carry_out(job: Job, source: Source, effort: Effort, limits: Limits) -> dict[str, Any]:
    summary: dict[str, Any] = {"runs": 0, "stack": source.name, "injected": job.inject, "before": measure(job.document)}
    summary |= dict.fromkeys(("out", "after", "signature", "reason", "threshold", "advice")) | {"thresholds": {}}
    with progress_bars() as bars:
        progress = StackProgress(bars, source.name + (" (injected fault)" if job.inject else ""))

        def report(run: int, sizes: dict[str, int], failed: bool) -> None:
            progress.say(f"run {run}: {_sizes(sizes)}: {'the failure' if failed else 'not the failure'}")

        try:
            subject = CandidateTest(prepare(source, progress.say), job.request, job.case, job.match)
            reduction = Reduction(job.file, job.out, subject, effort, report)
            try:
                outcome = reduction.run(job.document, limits)
            except KeyboardInterrupt:
                outcome = _INTERRUPTED
        except NotRun as obstacle:
            return {"outcome": _NOT_RUN, **summary, "advice": f"not run on {source.name}: {obstacle}"}
    summary |= {"runs": reduction.runs, "advice": _ADVICE.get(outcome)}
    if reduction.wanted and reduction.smallest:
        summary |= {"out": str(job.out), "after": measure(reduction.smallest)}
        summary |= {"signature": reduction.wanted.signature, "reason": reduction.wanted.reason}
    if outcome == REDUCED:  # before the end, a later pass may yet lower one
        summary |= {"thresholds": reduction.thresholds, "threshold": next(iter(reduction.thresholds.values()), None)}
        if summary["after"] == {"fsas": 1, "states": 2, "arcs": 1}:
            summary["advice"] = "a lattice of only a final arc fails too: check that the failure comes from the file"
    return {"outcome": outcome, **summary}


def _sizes(sizes: dict[str, int]) -> str:
    return ", ".join(counted(count, name[:-1].replace("fsa", "FSA")) for name, count in sizes.items())


def show(summary: dict[str, Any], *, as_json: bool) -> None:
    terminal = console(stderr=as_json)
    if summary["injected"]:
        say(terminal, f"INJECTED FAULT {summary['injected']}: this tests the harness, not the stack", "caveats")
    if summary["out"]:
        say(terminal, f"failure on {summary['stack']}: {summary['reason']}")
        say(terminal, f"from {_sizes(summary['before'])}")
        say(
            terminal, f"to   {_sizes(summary['after'])}, in {counted(summary['runs'], 'run')}: {summary['out']}", "pass"
        )
    for unit, count in summary["thresholds"].items():
        say(terminal, f"it depends on size: it fails with {count:,} {unit}, and not with {count - 1:,}", "caveats")
    if summary["advice"]:
        say(terminal, summary["advice"], "caveats")
    if as_json:
        print(json.dumps(summary))
