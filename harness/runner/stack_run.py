"""Runs one stack, from its spec to its last result, or resumes an earlier run of it."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from harness.common.errors import BadInput, NotRun
from harness.common.files import replace_file
from harness.common.output import counted
from harness.common.packages import IMPORTED_PACKAGES
from harness.common.records.journal import Journal
from harness.common.records.result import COLLECTION, IMPORT, NOT_INSTALLED, Result
from harness.common.records.signature import Failure, Signature
from harness.common.records.stack import Environment, Header, StackRun
from harness.common.redaction import redact, redact_all
from harness.common.system.hardware import this_machine
from harness.common.system.processes import stop_if_interrupted
from harness.common.system.survey import Survey, survey
from harness.runner.cases import SharedSlots, run_cases
from harness.runner.command import run_command
from harness.runner.request import Progress, RunRequest
from harness.runner.sources import hash_own_files, hash_sources
from harness.runner.subject import Cases, Command, Subject
from harness.stacks.import_check import check_imports
from harness.stacks.installing.nvvm import with_compiler
from harness.stacks.prepare import Source, prepare, staged_suite
from harness.stacks.resolving.lock import last_lock
from harness.stacks.spec import Spec
from harness.stacks.stack import Stack

_UNCHECKED = "unchecked"
_KNOWN_ONCE_BUILT = ("lock", "machine", "differences", "added", "channels")
_CHANGES = {
    "sources": "your code (sources)",
    "own_files": "your cases or inputs (own_files)",
    "suite": "the harness's cases",
    "rerun": "the options",
}


def journal_of(source: Source, request: RunRequest) -> Journal:
    return Journal.of(request.out, source.name, this_machine().to_json())


def _header(source: Source, rerun: Sequence[str], request: RunRequest) -> Header:
    subject, sources = request.subject, hash_sources(source, request)
    if sources is None:
        sources = f"{_UNCHECKED} {uuid.uuid4().hex}"  # equal to no other run's
    return Header(
        name=redact(source.name),
        rerun=redact_all([*rerun, *subject.setting()]),
        machine=this_machine().to_json(),
        depth=subject.depth,
        seed=subject.seed,
        selection=redact_all(subject.selection()),  # as it is stored, for --resume to compare
        suite=staged_suite().name,
        own_files=hash_own_files(subject),
        injected=subject.inject,
        batch=request.batch,
        sources=sources,
    )


def run_stack(
    source: Source,
    rerun: Sequence[str],
    request: RunRequest,
    progress: Progress,
    free_slots: threading.Semaphore | None = None,
) -> StackRun:
    """Prepare the stack, run the request on it, and give its results.

    ``rerun`` is the command that names it. The cases spread over any of the ``free_slots``.
    """
    journal, header = journal_of(source, request), _header(source, rerun, request)
    with _alone_with(journal, progress):
        earlier = read_files(journal)
        try:
            _run(source, header, request, journal, progress, free_slots)
        except NotRun as obstacle:
            if read_files(journal) == earlier:  # this run has written nothing yet
                _begin_or_keep(journal, header, request)
            journal.end(str(obstacle))
        except BadInput:  # a mistyped argument must not cost the results that were there
            for path, content in earlier.items():
                replace_file(path, content)
            if journal.path not in earlier:
                journal.path.unlink(missing_ok=True)
            raise
        return journal.read()


def record_obstacle(source: Source, rerun: Sequence[str], request: RunRequest, obstacle: str) -> StackRun:
    journal = journal_of(source, request)
    _begin_or_keep(journal, _header(source, rerun, request), request)
    journal.end(obstacle)
    return journal.read()


def _begin_or_keep(journal: Journal, header: Header, request: RunRequest) -> None:
    """Make ready to record an obstacle. One that stops a resumed run must not erase what that had found."""
    earlier = _earlier_run(journal, request)
    if earlier and not _changes(earlier.header, header, *_KNOWN_ONCE_BUILT):
        journal.drop_torn_line()
    else:
        journal.begin(header)


def _earlier_run(journal: Journal, request: RunRequest) -> StackRun | None:
    """Read the run that this one may go on with: any with ``--resume``, or else an earlier job's of this batch."""
    if not (journal.path.exists() and (request.resume or request.batch)):
        return None
    earlier = journal.read()
    if request.resume or earlier.header.batch == request.batch:
        return earlier
    return None


@contextlib.contextmanager
def _alone_with(journal: Journal, progress: Progress) -> Iterator[None]:
    journal.path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(journal.lock_path, timeout=0.2)
    for attempt in itertools.count():
        with contextlib.suppress(filelock.Timeout):
            lock.acquire()
            break
        stop_if_interrupted()
        if not attempt:
            progress.say("waiting for another run of this stack into the same folder")
    try:
        yield
    finally:
        lock.release()


def read_files(journal: Journal) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in journal.files}


def _run(
    source: Source,
    header: Header,
    request: RunRequest,
    journal: Journal,
    progress: Progress,
    free_slots: threading.Semaphore | None,
) -> None:
    earlier = _earlier_run(journal, request)
    if earlier and request.resume and _is_done(earlier, header, source):
        _say_what_is_reused(earlier, progress)
        return
    stack = confined(prepare(source, progress.say), request.gpus)
    lock, machine = list(map(str, stack.pins)), stack.machine.to_json()
    header = dataclasses.replace(header, lock=lock, differences=list(stack.differences), machine=machine)
    header = dataclasses.replace(header, added=list(stack.added), channels=redact_all(list(stack.channels)))
    progress.say("importing")
    found, faults = _check_installed(stack, request.subject)
    check_build(stack, found.environment)

    if earlier and _can_resume(earlier, header, found.environment, progress):
        _say_what_is_reused(earlier, progress)
        if earlier.complete and not earlier.obstacle:
            return
        journal.resume()
    else:
        journal.begin(header)
        journal.add_environment(found.environment)
    for failure in (*faults, *_shadowed(stack, found.environment)):
        journal.add_result(failure)
        progress.advance(failure, 0, 0)
    progress.say("running")
    subject = request.subject
    if isinstance(subject, Command):
        is_alone = request.jobs == 1 and not request.batch
        run_command(stack, staged_suite(), subject, journal, progress, check_modules=True, is_alone=is_alone)
    elif "numpy" not in found.environment.unimportable:  # the plugin itself needs it
        run_cases(stack, staged_suite(), subject, journal, progress, SharedSlots(request.jobs, free_slots))
    obstacle = None
    if isinstance(subject, Cases) and subject.folders:
        obstacle = _why_cases_are_lost(journal.read())
    journal.end(obstacle)


def _is_narrowed(subject: Subject) -> bool:
    if isinstance(subject, Command):
        return bool(subject.tests)
    return bool(subject.keyword or subject.ids)


def _check_installed(stack: Stack, subject: Subject) -> tuple[Survey, list[Result]]:
    """Check all that is installed. A run of chosen cases imports only torch and its like, and so starts sooner."""
    if _is_narrowed(subject):
        found = survey(stack.python, staged_suite(), stack.variables)
        return found, found.failures
    check = check_imports(stack.python, stack.variables, stack.asked)
    return check.survey, check.results


def _why_cases_are_lost(run: StackRun) -> str | None:
    """Find a folder of the user's that has no case, or a file that lacks a package other than torch, k2 and such."""
    for result in run.finished.values():
        module, _, rest = (result.reason or "").partition(" ")
        is_users_file = result.stage == COLLECTION and not (staged_suite() / "cases" / result.case).exists()
        if is_users_file and rest == NOT_INSTALLED and module not in IMPORTED_PACKAGES:
            return f"{result.case} could not run: {result.reason}. Add it with --with, or use pytest.importorskip"
    for folder, cases in run.plans.items():
        has_results = any(case.startswith(f"{Path(folder).name}/") for case, _ in run.finished)
        if folder and not (cases or has_results or run.header.selection):
            return f"--cases: pytest finds no case in {folder} at depth {run.header.depth}"
    return None


def _changes(earlier: Header, header: Header, *ignored: str) -> list[str]:
    ignored = ("started", "batch", *ignored)
    return [key for key, value in vars(header).items() if key not in ignored and vars(earlier)[key] != value]


def _is_done(earlier: StackRun, header: Header, source: Source) -> bool:
    """Say, without resolving or importing, that the run is complete and only a new release could change it."""
    if not isinstance(source, Spec) or not earlier.complete or earlier.obstacle:
        return False
    lock = last_lock(source)
    is_same = not _changes(earlier.header, header, *_KNOWN_ONCE_BUILT)
    return is_same and lock is not None and earlier.header.lock == list(map(str, with_compiler(lock.pins)))


def _can_resume(earlier: StackRun, header: Header, environment: Environment, progress: Progress) -> bool:
    changed = [_CHANGES.get(name, name) for name in _changes(earlier.header, header)]
    if earlier.environment != environment:
        changed.append("environment")
    if header.sources.startswith(_UNCHECKED):
        progress.say("starting afresh, since the working folder has too many files to check for edits")
    elif changed:
        progress.say(f"starting afresh, since these have changed: {', '.join(changed)}")
    return not changed


def _say_what_is_reused(earlier: StackRun, progress: Progress) -> None:
    rest = "running the rest"
    if earlier.complete and not earlier.obstacle:
        rest = "nothing is left to run"
    progress.say(f"reusing {counted(len(earlier.finished), 'result')} of the run of {earlier.header.started}; {rest}")


def confined(stack: Stack, gpus: Sequence[int] | None, inherited: Mapping[str, str] = os.environ) -> Stack:
    """Give the stack only these of the GPUs that we see. They keep their names, be they indexes or UUIDs."""
    if gpus is None:
        return stack
    names = [name.strip() for name in inherited.get("CUDA_VISIBLE_DEVICES", "").split(",") if name.strip()]
    visible = ",".join(map(str, gpus))
    if names:
        visible = ",".join(names[index] for index in gpus)
    machine = dataclasses.replace(
        stack.machine, gpus=tuple(stack.machine.gpus[index] for index in gpus if index < len(stack.machine.gpus))
    )
    return dataclasses.replace(stack, variables={**stack.variables, "CUDA_VISIBLE_DEVICES": visible}, machine=machine)


def check_build(stack: Stack, environment: Environment) -> None:
    """Refuse another CUDA build than was asked for: its verdict would be filed under the wrong name."""
    built = environment.versions.get("cuda") or "cpu"
    if stack.cuda and "torch" in environment.versions and not f"{built}.".startswith(f"{stack.cuda}."):
        raise NotRun(f"CUDA {stack.cuda} was asked for, but the torch that could be had is built for {built}")


def _shadowed(stack: Stack, environment: Environment) -> list[Result]:
    """Give a failure for each locked package that something outside the stack has replaced."""
    locked = {pin.name for pin in stack.pins}
    return [
        Result(f"import {name}", "cpu", IMPORT).failing(
            Failure(Signature("error", "Shadowed", name), f"the locked {name} is shadowed by {path}")
        )
        for name, path in environment.loaded_from.items()
        if name in locked and os.path.isabs(path) and name not in environment.unimportable
    ]
