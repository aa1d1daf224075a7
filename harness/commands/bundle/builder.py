"""Builds a bundle from a failing input, and sees it fail in the same way by itself."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.bundle.contents import Contents, cleaned_copy
from harness.commands.bundle.metadata import manifest_of, write_metadata
from harness.commands.bundle.needs import Needs
from harness.commands.bundle.output import BundleOutput, NeedsRealValues, NoBundle
from harness.commands.bundle.privacy import Cleaner
from harness.commands.bundle.scrubbing import scrub
from harness.commands.inspect import Limits
from harness.commands.locate.tracing_run import LocateOptions, locate
from harness.commands.replay import archive
from harness.commands.replay.replay_file import ReplayFile, call_command
from harness.commands.search.shrink import minimise
from harness.common.errors import BadInput, NotRun
from harness.common.files import keep_earlier
from harness.common.formats.opening import check_size
from harness.common.records.result import Result
from harness.common.records.signature import Signature, Varied
from harness.common.records.target import Target
from harness.common.records.trace import MISMATCH
from harness.readers import read_file
from harness.readers.captured_call import CapturedCall
from harness.runner.experiment import Experiment
from harness.runner.subject import FILE, Cases, Command, Subject, takes_file
from harness.runner.symptom import UNTESTABLE, AnyFailure, Outcome, SameFailure
from harness.runner.trial import Trial, run_trial
from harness.stacks.installing.checkouts import lock_with_checkouts
from harness.stacks.prepare import prepare
from harness.stacks.resolving.lock import Rules
from harness.stacks.stack import Stack

_OWN_SCRIPT = "write a script that fails on it, and pass `-- python SCRIPT {}`"


@dataclass(frozen=True)
class BundleInput:
    """Holds a file and what fails on it: its own call, the user's script, or else the cases of a stage."""

    file: Path
    call: CapturedCall | None
    command: tuple[str, ...]
    stage: str | None

    @classmethod
    def read(cls, file: Path, command: Sequence[str], case: str | None, inject: str | None) -> BundleInput:
        if command and (case or inject):
            raise BadInput("a script replaces the cases, so --case and --inject do not go with it")
        script = _script_command(command)
        if read_file(file).kind != "capture":
            return cls(file, None, script, case and _stage_of(case))
        if script or case:
            raise BadInput(f"{file} brings its own call, so it takes neither a script nor --case")
        return cls(file, CapturedCall.read(file), (), None)


def _script_command(command: Sequence[str]) -> tuple[str, ...]:
    if not command:
        return ()
    words = command[1:] if command[0] in ("python", "python3") else command
    if not words or not words[0].endswith(".py") or not Path(words[0]).is_file():
        raise BadInput("a bundle can carry only `python SCRIPT.py [ARG]...`, with a script that exists")
    if not takes_file(words[1:]):
        raise BadInput("put {} where the script takes FILE")
    return ("python", *words)


def _stage_of(case: str) -> str:
    """Read the stage from an id such as ``test_saved.py::test_lattice[k2-top-sort-FOLDER/FILE]``."""
    found = re.fullmatch(r"(?:.*\[)?([a-z0-9-]+?)(?:-replayed-\w+/.*|-\w+/.*)?\]?", case)
    if not found:
        raise BadInput(f"--case {case!r}: expected a stage, such as k2-top-sort, or a case's id")
    return found[1]


@dataclass(frozen=True)
class _Original:
    """The real input and how it fails, with a folder for the attempts to bundle it."""

    file: Path
    command: tuple[str, ...]
    failure: Result
    scratch: Path


@dataclass(frozen=True)
class _Draft:
    """A bundle's contents that were seen to fail by themselves."""

    contents: Contents
    cleaner: Cleaner
    failure: Result


@dataclass(frozen=True)
class BundleBuilder:
    stack: Stack
    cases: Cases
    """A script or a call takes only their targets, timeout and injected fault."""
    removed: Sequence[str]
    keep: Sequence[str]
    say: Callable[[str], None]

    def build(self, source: BundleInput, out: Path) -> BundleOutput:
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as name:
            scratch, file = Path(name), source.file
            if not (source.call or source.command):
                file = self._call_in_cases(source, scratch)
            original = _Original(file, source.command, self._original_failure(file, source.command), scratch)
            self.say("running it by itself, to see what it needs")
            needs = self._needs(original)
            self.say("running the bundle by itself")
            draft = self._most_private_draft(original, needs)
            manifest = manifest_of(draft.contents, self.stack, draft.failure, needs, draft.cleaner.removed)
            doubt = self._doubt_about(manifest, draft)
            write_metadata(draft.contents, manifest, draft.failure.log, str(doubt or ""))
            keep_earlier(out)
            archive.pack(draft.contents.folder, out)
            return BundleOutput.of(out, dict(draft.cleaner.kept), doubt)

    def _most_private_draft(self, original: _Original, needs: Needs) -> _Draft:
        """Replace all that is private. If the failure goes too, find the fewest entries that it needs, and stop."""
        cleaner = Cleaner(self.removed, needs, self.keep)
        try:
            return self._draft(original, cleaner)
        except NoBundle as reason:
            if not cleaner.changed:
                raise
            lost, names = reason, sorted(cleaner.changed)

        @functools.cache
        def draft_with(*kept: int) -> _Draft | None:
            keep = [*self.keep, *(names[index] for index in kept)]
            with contextlib.suppress(NoBundle):
                return self._draft(original, Cleaner(self.removed, needs, keep, needs.constants))
            return None

        if draft := draft_with():  # a word of the code, such as "sum", is a setting
            return draft
        self.say("it no longer fails; looking for the values that it needs")
        if not draft_with(*range(len(names))):
            raise lost
        needed = minimise(range(len(names)), lambda kept: draft_with(*kept) is not None).units
        raise NeedsRealValues([names[index] for index in needed])

    def _draft(self, original: _Original, cleaner: Cleaner) -> _Draft:
        contents = self._contents(original, cleaner)
        size = sum(path.stat().st_size for path in contents.folder.rglob("*"))
        check_size(size, archive.MAX_BYTES, "shrink the input with `harness reduce` first: the bundle")
        try:
            return _Draft(contents, cleaner, self._fails_alone(contents, original.failure, self.stack))
        except NoBundle:
            shutil.rmtree(contents.folder)
            raise

    def _command(self, words: Sequence[str], target: str | None = None) -> Command:
        targets = (target,) if target else self.cases.targets
        return Command(tuple(words), targets, self.cases.timeout)

    def _original_failure(self, file: Path, script: Sequence[str]) -> Result:
        if script:
            self.say("running the script")
            experiment = Experiment(self._command(script).on_file(file), AnyFailure(), run=_run_as_reported)
            return _failure_of(experiment.outcome(self.stack), f"the script does not fail on {file}")
        self.say("running the call")
        call = CapturedCall.read(file)
        command = self._command(call_command(file, self.cases.inject), None if call.used_gpu else self._cpu())
        symptom, saved = AnyFailure(), call.raised
        if saved:
            symptom = SameFailure.of(_scrubbed(saved.signature))
        outcome = Experiment(command, symptom, run=_run_as_reported).outcome(self.stack)
        if saved and outcome.other_failure:
            raise NoBundle(
                f"the call was saved with {saved.reason}, and here it ends with {outcome.other_failure.reason}"
            )
        return _failure_of(outcome, "the call does not fail on this stack")

    def _contents(self, original: _Original, cleaner: Cleaner) -> Contents:
        """Write a bundle's input and code into a new folder."""
        file, target, scratch = original.file, original.failure.target, original.scratch
        contents = Contents(Path(tempfile.mkdtemp(dir=scratch)), Target.named(target), self.cases.inject)
        if original.command:
            contents.add_script(original.command, cleaned_copy(file, scratch, cleaner), cleaner)
            return contents
        contents.add_call(file, cleaner)
        if (CapturedCall.read(file).located or {}).get("kind") == MISMATCH:
            # Its saved answer is stale once reduce has changed its inputs, or we have.
            command = self._command(call_command(contents.folder / "input.pt"), target)
            located = self._locate(command, scratch, f"it is no longer wrong{self._without()}")
            contents.add_call(located, Cleaner())
        return contents

    def _needs(self, original: _Original) -> Needs:
        """Run a bundle of the real input once, and see what it imports and reads."""
        script, listing = self._contents(original, Cleaner()).folder / archive.SCRIPT, original.scratch / "needs.jsonl"
        listing.touch()
        run_trial(self.stack, self._command(Needs.command(listing, script), original.failure.target))
        return Needs.read(listing)

    def _cpu(self) -> str:
        return next((name for name in self.cases.targets if not name.startswith("cuda")), "cpu")

    def _call_in_cases(self, source: BundleInput, scratch: Path) -> Path:
        """Save the one call that fails inside the cases. They need the harness, and that call does not."""
        self.say("running the cases")
        cases = ReplayFile.read(cleaned_copy(source.file, scratch, Cleaner()), Limits()).subject(self.cases, scratch)
        assert isinstance(cases, Cases)
        keyword = " and ".join(filter(None, [cases.keyword, source.stage]))
        cases = dataclasses.replace(cases, keyword=keyword, exit_first=True)
        outcome = Experiment(cases, AnyFailure()).outcome(self.stack)
        found = _failure_of(outcome, f"no case fails on {source.file}; {_OWN_SCRIPT}")
        cases = dataclasses.replace(cases, ids=(found.case,), targets=(found.target,), inject=None)  # locate injects it
        otherwise = f"{found.stage} fails ({found.reason}), but no single call in it does; {_OWN_SCRIPT}"
        return self._locate(cases, scratch, otherwise, allow_nan="nan" not in (found.reason or ""))

    def _locate(self, subject: Subject, scratch: Path, otherwise: str, *, allow_nan: bool = True) -> Path:
        self.say("locating the call, and its right answer")
        options = LocateOptions(scratch / "located", self.cases.inject, allow_nan)
        first = locate(self.stack, subject, self.say, options).first
        if not first or not first.inputs:
            raise NoBundle(otherwise)
        return Path(first.inputs)

    def _without(self) -> str:
        return f" without its {', '.join(['secrets', 'paths', 'host names', *self.removed])}"

    def _fails_alone(self, contents: Contents, original: Result, stack: Stack) -> Result:
        """Run a copy of the bundle, and require the same failure."""
        command = self._command(["python", f"{FILE}/{archive.SCRIPT}"], original.target)
        experiment = Experiment(command, SameFailure([original], Varied.INPUT), run=_run_as_reported)
        outcome = experiment.outcome(stack, contents.folder)
        without = self._without() if stack is self.stack else ""
        if other := outcome.other_failure:
            raise NoBundle(f"it fails with {original.reason}, but with {other.reason} by itself{without}")
        try:
            return _failure_of(outcome, f"it no longer fails{without}")
        except NotRun as obstacle:
            raise NoBundle(f"it cannot run by itself{without}: {obstacle}") from None

    def _doubt_about(self, manifest: archive.Manifest, draft: _Draft) -> NoBundle | NotRun | None:
        """Run the bundle in an environment of just its requirements, and say what stood in the way, if anything."""
        if self.stack.pins and not any(pin.content for pin in self.stack.pins):
            return None  # it has just run in one: all of its lock came from an index
        self.say("building a fresh environment from its requirements")
        try:
            spec, rules = manifest.spec(), Rules(tools=(), options=("--no-deps",))
            fresh = prepare(lock_with_checkouts(spec, rules, self.say), self.say)
            self._fails_alone(draft.contents, draft.failure, fresh)
        except NoBundle as reason:
            return NoBundle(f"In an environment built from its requirements, {reason}")
        except (BadInput, NotRun) as obstacle:
            return NotRun(f"No environment could be built from its requirements: {obstacle}")
        return None


def _run_as_reported(stack: Stack, subject: Subject) -> Trial:
    """Run a trial, and give it as a manifest does: the command's own result, with no paths or host names.

    The bundle's source has lost those too, so they cannot be part of the failure that it must show.
    """
    results = run_trial(stack, subject).results
    return Trial(
        [
            result.with_(explained=False, signature=result.signature and _scrubbed(result.signature))
            for result in results
        ]
    )


def _scrubbed(signature: Signature) -> Signature:
    return dataclasses.replace(signature, message=scrub(signature.message), statement=scrub(signature.statement))


def _failure_of(outcome: Outcome, otherwise: str) -> Result:
    if outcome.judgement is UNTESTABLE:
        raise NotRun(outcome.trial.why_untested or outcome.detail)
    if not outcome.is_bad:
        raise NoBundle(otherwise)
    return outcome.failures[0]
