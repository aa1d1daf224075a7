"""Chooses the two sides of a comparison, runs a script on one, and gathers all that it computed."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import fnmatch
import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.commands.diff import format_1
from harness.commands.diff.file_values import FileReader, is_export
from harness.commands.diff.pairing import with_usual_names
from harness.commands.diff.printed import RunText, read_metrics
from harness.commands.diff.recordings import Gap, Origin, Recording, read_lines
from harness.commands.diff.written import WorkingFolder, WrittenFile
from harness.common.errors import BadInput, NotRun
from harness.common.packages import with_conda
from harness.common.records import activity, recording
from harness.common.records.activity import USED_GPU, USED_TORCH, Event, EventLog, LayerUsage
from harness.common.records.recording import RecordingConfig, Value, ValueWriter
from harness.common.records.target import Target
from harness.common.system.processes import Child, module_command
from harness.common.system.survey import survey
from harness.runner.subject import Command, as_targets
from harness.runner.trial import Trial, run_trial
from harness.stacks.installing.build import Locked
from harness.stacks.installing.live_conda import lock_of_prefix
from harness.stacks.prepare import Say, Source, locked, prepare, staged_suite
from harness.stacks.spec import Interpreter
from harness.stacks.stack import Stack

WHOLE_SCRIPT = "the script"
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_SECONDS_FOR_EXPORTS = 600


@dataclass(frozen=True)
class Script:
    command: tuple[str, ...]
    metrics: tuple[re.Pattern[str], ...] = ()
    ignored: tuple[str, ...] = ()
    timeout: float | None = None
    format_1_baseline: Recording | None = None

    def ignores_name(self, name: str) -> bool:
        return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for pattern in self.ignored)

    def without_ignored(self, values: Sequence[Value]) -> list[Value]:
        """Leave out each module that is matched by its path, and each file by its name, a key or a line of it."""
        if not self.ignored:
            return list(values)
        kept = []
        for value in values:
            if any(map(self.ignores_name, filter(None, (value.module, value.owner, f"{value.owner}:{value.part}")))):
                continue
            if value.text:
                lines = ["" if self.ignores_name(f"{value.owner}:{line}") else line for line in value.text]
                value = dataclasses.replace(value, text=lines)
            kept.append(value)
        return kept


@dataclass(frozen=True)
class _Run:
    folder: Path
    tmp: Path
    trial: Trial
    events: list[Event]
    working_folder: WorkingFolder

    def named(self, kind: str) -> list[str]:
        return sorted({event.name for event in self.events if event.kind == kind})

    @property
    def usage(self) -> list[LayerUsage]:
        by_process = sorted(self.events, key=lambda event: event.process)
        layers = [layer for event in by_process for layer in event.usage]
        result = self.trial.results[0]
        return [*layers, LayerUsage(WHOLE_SCRIPT, "", False, result.seconds or 0, result.host_bytes or 0)]


@dataclass(frozen=True)
class DiffSide:
    """A stack that is ready, and the target that the script is to use. With none, the script chooses."""

    name: str
    stack: Stack
    target: str | None
    versions: dict[str, str]
    lock: Locked | None = None
    inject: str | None = None
    versus: tuple[str, ...] = ()
    """The command that this side runs in place of the script's."""
    set_aside: Path = Path("harness-out/diff/written")
    """Where the files go that a run makes in the working folder."""

    def __str__(self) -> str:
        if not self.target:
            return self.name
        return str(Origin(self.name, self.target, machine=self.stack.machine.to_json()))

    @classmethod
    def prepare(cls, source: Source, say: Say) -> DiffSide:
        lock = None
        if not isinstance(source, Interpreter):
            lock = locked(source, say)
        stack = prepare(lock or source, say)
        found = survey(stack.python, staged_suite(), stack.variables, ()).environment
        if found.conda and isinstance(source, Interpreter) and not (source.prefix or source.packages):
            lock = lock_of_prefix(source.name, source.python.parent.parent)
        versions = {**with_conda(found.packages, found.conda), "python": found.versions["python"] or ""}
        return cls(source.name, stack, None, versions, lock)

    def on(self, target: str | None) -> DiffSide:
        index = Target.named(target or "cpu").gpu_index
        if index is not None and (reason := self.stack.machine.why_no_gpu(index)):
            raise NotRun(f"{self.name} cannot run on {target}: {reason}")
        return dataclasses.replace(self, target=target)

    def subject(self, script: Script) -> Command:
        return Command(self.versus or script.command, as_targets(self.target), script.timeout)

    def fails_unrecorded(self, script: Script) -> bool:
        return bool(run_trial(self.stack, self.subject(script)).failures)

    def time(self, script: Script, *, one_thread: bool = False) -> list[LayerUsage]:
        """Run the script once with nothing recorded but each layer's time and memory."""
        threads = dict.fromkeys(_THREAD_COUNTS if one_thread else (), "1")
        stack = dataclasses.replace(self.stack, variables=self.stack.variables | threads)
        with dataclasses.replace(self, stack=stack)._run(script, is_timed=True, only_times=True) as run:
            if run.trial.failures:
                raise NotRun(f"{self} failed while it was timed: {run.trial.failures[0].reason}")
            return run.usage

    def record(self, script: Script, **settings: Any) -> Recording:
        """Run the script once. ``settings`` are a :class:`RecordingConfig`'s."""
        found = self._record(script, **settings)
        if found.failure and settings.pop("skews_clocks", False):  # it may have been waiting for something
            return self._record(script, **settings)
        return found

    def _record(self, script: Script, **settings: Any) -> Recording:
        started = datetime.datetime.now()
        with self._run(script, is_format_1=bool(script.format_1_baseline), **settings) as run:
            run_text = RunText(run.events, run.tmp, self.stack.python, started)
            files = run.working_folder.written(run.events, run.tmp)
            files = [file for file in files if not script.ignores_name(file.name)]
            values = sorted(read_lines(run.folder, ValueWriter.SUFFIX, Value), key=lambda value: value.time)
            values = list(map(with_usual_names, values))
            if activity.COMPILED in run.named(activity.FACT):
                values = list(_with_gradients_in_order(values))
            values += read_metrics(script.metrics, run.trial.output)
            values += _file_values(script, files, run.tmp, run_text)
            gaps = [*run.working_folder.gaps, *_unread_tensors(run.events)]
            if not script.format_1_baseline:
                outputs, refusals = self._run_exports(run, files, settings.get("perturbation", 0), run_text)
                values, gaps = values + outputs, gaps + refusals
            values += run_text.printed(run.trial.output)
        draws = [value for value in values if value.role == recording.DRAW]
        values = [value for value in values if value.role != recording.DRAW]
        if script.format_1_baseline:
            values = list(format_1.recorded(values))
        facts, failure = frozenset(run.named(activity.FACT)), next(iter(run.trial.failures), None)
        return Recording(
            self._origin(run, facts),
            script.without_ignored(values),
            facts,
            failure,
            self.subject(script).words,
            gaps,
            draws,
            run.named(activity.REPLACED),
            run.usage,
            run.working_folder.moved_to,
        )

    def _origin(self, run: _Run, facts: frozenset[str]) -> Origin:
        target = self.target or "cpu"
        if not self.target and USED_GPU in facts:
            target = run.trial.results[0].target
        if Target.named(target).is_gpu and USED_TORCH in facts and not (USED_GPU in facts or run.trial.failures):
            raise NotRun(f"the script never used {target} on {self.name}. Let it choose cuda where that is available")
        machine = self.stack.machine.to_json()
        return Origin(self.name, target, self.versions, machine, self.inject, self.stack.differences)

    @contextlib.contextmanager
    def _run(self, script: Script, **settings: Any) -> Iterator[_Run]:
        """Run the script under the hook. Afterwards, leave the working folder as it was found."""
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as name:
            folder, tmp = Path(name), Path(name, "tmp")
            tmp.mkdir()
            config = RecordingConfig(name, inject=self.inject and str(Path(self.inject).absolute()), **settings)
            stack = dataclasses.replace(self.stack, variables=config.variables(self.stack.variables, staged_suite()))
            subject = self.subject(script)
            working_folder = WorkingFolder(subject.words, self.set_aside.parent)
            words = tuple(word.replace("{tmp}", str(tmp)) for word in subject.words)
            trial = run_trial(stack, dataclasses.replace(subject, words=words))
            events = list(read_lines(folder, EventLog.SUFFIX, Event))
            try:
                if trial.why_untested:
                    raise NotRun(f"{self.name}: {trial.why_untested}")
                yield _Run(folder, tmp, trial, events, working_folder)
            finally:
                working_folder.set_aside(events, tmp, self.set_aside, script.ignores_name)

    def _run_exports(
        self, run: _Run, files: Sequence[WrittenFile], perturbation: int, run_text: RunText
    ) -> tuple[list[Value], list[Gap]]:
        """Run each exported model on the script's own inputs. Give their outputs, and why some gave none."""
        names = {str(file.path): run_text.plain(file.name) for file in files if is_export(file.path)}
        if not names:
            return [], []
        folder = run.folder / "exports"
        folder.mkdir()
        module = "harness.instack.watch.diff.exports"
        command = module_command(self.stack.python, staged_suite(), module, folder, perturbation, *names)
        with Child(command, folder / "log", env=self.stack.variables) as child:
            child.wait(_SECONDS_FOR_EXPORTS)
        outputs = list(read_lines(folder, ValueWriter.SUFFIX, Value))
        reasons = {event.name: event.detail for event in read_lines(folder, EventLog.SUFFIX, Event)}
        gaps = [
            Gap(name, f"it could not be run on {self.name}: {reasons.get(path, 'it gave no tensor')}")
            for path, name in names.items()
            if all(value.owner != path for value in outputs)
        ]
        return [dataclasses.replace(value, owner=names[value.owner], is_optional=True) for value in outputs], gaps


def _file_values(script: Script, files: Sequence[WrittenFile], tmp: Path, run_text: RunText) -> Iterator[Value]:
    reader = FileReader(run_text, pairs_records_by_id=not script.format_1_baseline)
    for file in files:
        if script.format_1_baseline:
            yield from format_1.file_values(script.format_1_baseline, file, tmp, list(reader.values(file)))
        else:
            yield from reader.values(file)


def _with_gradients_in_order(values: Sequence[Value]) -> Iterator[Value]:
    """Sort the gradients that a compiled module gives all at once from its last weight to its first."""
    weights = [value for value in values if value.role == recording.WEIGHT]
    order = {(value.owner, value.module): place for place, value in enumerate(weights)}
    for role, group in itertools.groupby(values, key=lambda value: value.role):
        if role == recording.WEIGHT_GRADIENT:
            yield from sorted(group, key=lambda value: -order.get((value.owner, value.module), 0))
        else:
            yield from group


def _unread_tensors(events: Sequence[Event]) -> Iterator[Gap]:
    for event in events:
        if event.kind == activity.UNREAD:
            reason = "its tensors cannot be read, as those under vmap cannot"
            yield Gap(event.name, reason, prevents_verdict=event.detail != activity.INSIDE)


def choose_sides(
    stacks: Sequence[str], targets: Sequence[str], count: int, *, has_versus: bool = False
) -> list[tuple[str, str | None]]:
    """Give each side's stack and target. There are two sides, or one to save or to check against a baseline."""
    if count == 1 and (stacks[1:] or targets[1:]):
        raise BadInput("--save and --baseline take one --stack and one --target")
    if stacks[2:] or targets[2:]:
        raise BadInput("there are two sides: give at most two of --stack and two of --target")
    if count == 2 and len(stacks) < 2 and len(targets) < 2 and not has_versus:
        if "cpu" in targets:
            raise BadInput("say what to compare cpu with: a second --stack or --target, --versus, or a --baseline")
        targets = ["cpu", *(targets or ["cuda:0"])]
    names: Sequence[str] = stacks or ["current"]
    places: Sequence[str | None] = targets or [None]
    return [(names[side % len(names)], places[side % len(places)]) for side in range(count)]  # one value serves both
