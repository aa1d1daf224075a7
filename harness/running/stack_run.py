"""One stack's run, from its spec to its last result."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from harness.errors import BadInput, NotRun
from harness.records.journal import Journal
from harness.records.result import Result
from harness.records.signature import Failure, Signature
from harness.records.stack import Environment, Header, StackRun
from harness.running.cases import run_cases
from harness.running.command import run_command
from harness.running.request import Progress, RunRequest
from harness.stacks.cache import digest
from harness.stacks.content import content_hash
from harness.stacks.prepare import Source, prepare, staged_suite
from harness.stacks.stack import Stack
from harness.system.hardware import this_machine
from harness.system.survey import survey


def run_stack(source: Source, rerun: Sequence[str], request: RunRequest, progress: Progress) -> StackRun:
    """``rerun`` is the command that names this stack."""
    suite, machine = staged_suite(), this_machine().to_json()
    journal = Journal.of(request.out, source.name, machine)
    header = Header(
        name=source.name,
        rerun=[*rerun, *request.setting()],
        machine=machine,
        depth=request.depth,
        seed=request.seed,
        selection=request.selection(),
        suite=suite.name,
        own_files=_hash_own_files(request),
        injected=request.inject,
    )
    earlier = _content(journal)
    try:
        _run(source, header, request, journal, progress)
    except NotRun as obstacle:
        if _content(journal) == earlier:  # this run has written nothing yet
            journal.begin(header)
        journal.end(str(obstacle))
    except BadInput:  # a mistyped argument must not cost the results that were there
        if earlier is None:
            journal.path.unlink(missing_ok=True)
        else:
            journal.path.write_bytes(earlier)
        raise
    return journal.read()


def _content(journal: Journal) -> bytes | None:
    return journal.path.read_bytes() if journal.path.exists() else None


def _run(source: Source, header: Header, request: RunRequest, journal: Journal, progress: Progress) -> None:
    stack = prepare(source, progress.say)
    header = dataclasses.replace(header, lock=[str(pin) for pin in stack.pins], differences=list(stack.differences))
    progress.say("importing")
    found = survey(stack.python, staged_suite(), stack.variables)
    _check_build(stack, found.environment)

    if request.resume and _can_resume(journal, header, found.environment, progress):
        journal.drop_torn_line()
        if journal.read().complete:
            return
    else:
        journal.begin(header)
        journal.add_environment(found.environment)
        for failure in (*found.failures, *_shadowed(stack, found.environment)):
            journal.add_result(failure)
            progress.advance(failure, 0, 0)
    progress.say("running")
    if request.command:
        run_command(stack, staged_suite(), request, journal, progress)
    elif "numpy" not in found.environment.unimportable:  # the plugin itself needs it
        run_cases(stack, staged_suite(), request, journal, progress)
    journal.end()


def _can_resume(journal: Journal, header: Header, environment: Environment, progress: Progress) -> bool:
    if not journal.path.exists():
        return False
    earlier = journal.read()
    before = {**dataclasses.asdict(earlier.header), "environment": earlier.environment, "started": header.started}
    changed = [
        key for key, value in {**dataclasses.asdict(header), "environment": environment}.items() if before[key] != value
    ]
    if changed:
        progress.say(f"starting afresh, since these have changed: {', '.join(changed)}")
    return not changed and not earlier.obstacle


def _hash_own_files(request: RunRequest) -> str:
    paths = [
        *request.case_folders,
        *request.input_folders,
        *([Path(request.inject.rpartition(":")[0])] if request.inject else []),
    ]
    return digest([content_hash(path) for path in paths]) if paths else ""


def _check_build(stack: Stack, environment: Environment) -> None:
    """A verdict on another CUDA build would be filed under the wrong name."""
    built = environment.versions.get("cuda") or "cpu"
    if stack.cuda and "torch" in environment.versions and not f"{built}.".startswith(f"{stack.cuda}."):
        raise NotRun(f"CUDA {stack.cuda} was asked for, but the torch that could be had is built for {built}")


def _shadowed(stack: Stack, environment: Environment) -> list[Result]:
    """Locked packages that something outside the stack has replaced."""
    locked = {pin.name for pin in stack.pins}
    return [
        Result(f"import {name}", "cpu", "import").failing(
            Failure(Signature("error", "Shadowed", name), f"the locked {name} is shadowed by {path}")
        )
        for name, path in environment.loaded_from.items()
        if name in locked and os.path.isabs(path) and name not in environment.unimportable
    ]
