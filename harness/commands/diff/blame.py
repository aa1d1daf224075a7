"""Bisects the packages that differ between the two sides, down to the release that made the difference."""

from __future__ import annotations

import dataclasses
import functools
import shlex
from collections.abc import Callable, Mapping

from harness.commands.bisect.answer import Answer, BisectOutput
from harness.commands.bisect.blame import explain
from harness.commands.bisect.ends import FailureEnds, Inconclusive
from harness.commands.bisect.installer import Installer
from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.sampler import Sampler
from harness.commands.bisect.searcher import Searcher
from harness.commands.diff.growth import Growth, Timings
from harness.commands.diff.runs import Verdict
from harness.commands.diff.sides import DiffSide
from harness.common.errors import BadInput, NotRun
from harness.common.records.result import COMMAND, PASS, Result
from harness.common.records.signature import Failure, Varied
from harness.runner.experiment import Experiment
from harness.runner.subject import Cases, Command, Subject, as_targets
from harness.runner.symptom import SameFailure
from harness.runner.trial import Trial
from harness.stacks.installing.build import Locked
from harness.stacks.installing.nearest import nearest
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.prepare import Say
from harness.stacks.stack import Stack

End = Locked | Mapping[str, str]
"""A lock, or else the versions of Python and the packages, from which a stack can be rebuilt."""
_REPEATS = 3
_TIMED_RUNS = 2


def blame_script(verdict: Verdict, side: DiffSide, say: Say) -> BisectOutput:
    """Bisect the first value of a script that departs, or its failure."""
    return _blame_command(verdict, side, functools.partial(_record_and_compare, verdict, side), say)


def blame_growth(verdict: Verdict, growth: Growth, side: DiffSide, say: Say) -> BisectOutput:
    """Bisect a layer that has become slower or larger."""
    return _blame_command(verdict, side, functools.partial(_measure, verdict, growth, side), say)


def _blame_command(verdict: Verdict, side: DiffSide, run: Callable[[Stack, Subject], Trial], say: Say) -> BisectOutput:
    reference = verdict.reference
    command = Command(reference.script.command, as_targets(side.target), reference.script.timeout)
    good = (reference.side and reference.side.lock) or reference.recording.origin.versions
    return _search(
        Experiment(command, SameFailure(varied=Varied.HISTORY), run=run), good, side.lock or side.versions, say
    )


def _record_and_compare(verdict: Verdict, side: DiffSide, stack: Stack, subject: Subject) -> Trial:
    """Make a trial that fails if the value that departs first on the second side departs on this stack too."""
    assert verdict.comparison
    known = verdict.comparison
    script = dataclasses.replace(verdict.reference.script, timeout=subject.timeout)
    recording = dataclasses.replace(side, stack=stack, inject=None).record(script)
    result = Result(shlex.join(script.command), recording.origin.target, COMMAND)
    if recording.failure:
        return Trial([recording.failure.with_(case=result.case)])
    first = known.first_departure
    if known.after.failure or not first:
        return Trial([result.with_(status=PASS)])
    here = verdict.reference.compare(recording, known.tolerance).judged.get(first.key)
    if here and here.departs:
        return Trial([result.failing(Failure.mismatch("diff", first.value.owner, f"error {here.ruling.error:.2g}"))])
    if here or first.key not in known.before.by_key:
        return Trial([result.with_(status=PASS)])
    return Trial([result.with_(reason="it does not compute the value that differs")])


def _measure(verdict: Verdict, growth: Growth, side: DiffSide, stack: Stack, subject: Subject) -> Trial:
    """Make a trial that fails if the layer, at its best, takes nearer to what it takes on the second side."""
    assert verdict.comparison
    script = dataclasses.replace(verdict.reference.script, timeout=subject.timeout)
    result = Result(shlex.join(script.command), verdict.comparison.after.origin.target, COMMAND)
    side, timings = dataclasses.replace(side, stack=stack, inject=None), Timings(verdict.comparison.after.renamed)
    for _ in range(_TIMED_RUNS):
        try:
            timings.add(side.time(script, one_thread=growth.one_thread))
        except NotRun as reason:
            return Trial([result.with_(reason=str(reason))])
        if growth.layer not in timings.layers:
            return Trial([result.with_(reason=f"it does not call {growth.name}")])
        amount, _ = timings.amounts(growth.layer, growth.resource, growth.skipped_calls)
        if amount < growth.halfway:
            return Trial([result.with_(status=PASS)])
    return Trial([result.failing(Failure.mismatch("diff", growth.name, f"it takes {growth.shown(amount)}"))])


def blame_case(result: Result, checks: Cases, good: End, bad: End, say: Say) -> BisectOutput:
    """Bisect one of our checks that has regressed."""
    subject: Subject
    if result.stage == "import":
        subject = Command(("python", "-c", result.case))
    else:
        subject = dataclasses.replace(checks, targets=(result.target,), keyword=None, ids=(result.case,), inject=None)
    return _search(Experiment(subject, SameFailure(varied=Varied.HISTORY)), good, bad, say)


def _search(experiment: Experiment, good: End, bad: End, say: Say) -> BisectOutput:
    installer = Installer(None, say, with_tools=isinstance(experiment.subject, Cases))
    ends = FailureEnds(Sampler(experiment, installer, say), _REPEATS)
    remarks: list[str] = []
    try:
        good_env, bad_env = (_as_env(end, say, remarks.append) for end in (good, bad))
        if not good_env.changes_to(bad_env):
            raise Inconclusive("the two sides have the same packages")
        ends.check(good_env, bad_env)
        answer = explain(Searcher(ends), good_env, bad_env, find_fix=False)
    except (Inconclusive, NotRun, BadInput) as reason:
        answer = Answer(reason=str(reason))
    answer.remarks += remarks
    return BisectOutput(answer, ends)


def _as_env(end: End, say: Say, remark: Callable[[str], None]) -> LockedEnv:
    if isinstance(end, Locked):
        return LockedEnv(end.python, end.lock)
    found = nearest(Pasted.of_versions("a side", end), say, tools=False, may_build=lambda _: True)
    for difference in found.differences:
        remark(f"A side differs as rebuilt. {difference}")
    return LockedEnv(found.python, found.lock)
