"""Works out, once, what every form of the report says about one stack."""

from __future__ import annotations

import collections
import dataclasses
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.common.known.catalogue import catalogue, linked
from harness.common.output import abridged
from harness.common.packages import HEADLINE, numbers
from harness.common.records.finding import COMPARED, Finding, ranked
from harness.common.records.result import (
    AFFECTED,
    CHECK,
    COLLECTION,
    COMMAND,
    EXPLORING,
    IMPORT,
    NOT_RUN,
    PASS,
    PROBE,
    STATUSES,
    SUITE,
    Result,
)
from harness.common.records.signature import Signature
from harness.common.records.stack import CAVEATS, WORKS, StackRun
from harness.common.records.target import Target, has_stand_in_gpu
from harness.common.system.hardware import STAND_IN_NOTICE
from harness.report.rerun import command_for_case, command_for_run

_PRECISIONS = {"bf16": "bfloat16", "fp16": "float16", "tf32": "TF32"}
_STAGES_IN_A_SCOPE = 3


def signature_of(result: Result) -> Signature:
    return result.signature or Signature(result.status, result.stage, result.reason or "")


def is_same_failure(result: Result, known: Result) -> bool:
    """Say whether two results, perhaps of different releases, show the same failure."""
    return signature_of(result).is_same(signature_of(known), log=result.log)


def built_from_source(run: StackRun) -> dict[str, str]:
    """Give the lock's line for each package that was built from a checkout, by the package's name."""
    return {re.split("[= ]", line)[0]: line for line in run.header.lock if "(built from source" in line}


def with_scope(verdict: str, scope: str) -> str:
    if scope:
        return f"{verdict} for {scope} alone"
    return verdict


def hardware_of(machine: Mapping[str, Any]) -> str:
    gpus = [f"{gpu['name']} (compute capability {gpu['capability']})" for gpu in machine.get("gpus", ())]
    parts = [machine.get("cpu", "unknown CPU"), *(gpus or ["no GPU"])]
    if machine.get("driver"):
        parts.append(f"driver {machine['driver']}")
    return ", ".join(parts)


class _FinishedRun(StackRun):
    """A run that no longer changes, so it can cache what the report asks of it dozens of times."""

    @cached_property
    def missing(self) -> list[Result]:
        return super().missing

    @cached_property
    def results(self) -> list[Result]:
        return super().results

    @cached_property
    def failures(self) -> list[Result]:
        return super().failures

    @cached_property
    def targets_covered(self) -> list[str]:
        return super().targets_covered


def _finished(run: StackRun) -> _FinishedRun:
    """Freeze a run, and link its failures to known issues, so that old results meet new records too."""
    fields = {field.name: getattr(run, field.name) for field in dataclasses.fields(run)}
    failures = {key: linked(result) for key, result in run.finished.items() if result.failed}
    return _FinishedRun(**{**fields, "finished": {**run.finished, **failures}})


@dataclass(frozen=True)
class FailureGroup:
    """The failures that share a signature, and the command that reruns the first."""

    results: Sequence[Result]
    rerun: str


@dataclass(frozen=True)
class Summary:
    """One stack on one kind of machine, from one run or several merged ones."""

    run: StackRun
    parts: Sequence[StackRun] = ()
    """The runs that were merged into this one, oldest first."""
    origins: Mapping[tuple[str, str], StackRun] = field(default_factory=dict)
    """The part that each result is from."""
    merge_notes: Sequence[str] = ()
    qualifier: str = ""
    """What tells it from other stacks of the same name."""

    def __post_init__(self) -> None:
        if not isinstance(self.run, _FinishedRun):
            object.__setattr__(self, "run", _finished(self.run))

    @property
    def runs(self) -> Sequence[StackRun]:
        return self.parts or [self.run]

    @cached_property
    def has_stand_in_gpu(self) -> bool:
        return has_stand_in_gpu(self.run.header.machine)

    @cached_property
    def label(self) -> str:
        """Why this run is no evidence about a release. It is empty for a real run."""
        labels = {"stand-in GPU": self.has_stand_in_gpu, "injected fault": self.run.header.injected}
        return ", ".join(label for label, applies in labels.items() if applies)

    @property
    def ran_on_gpu(self) -> bool:
        """Whether anything ran on a real GPU."""
        return self.run.ran_on_gpu and not self.has_stand_in_gpu

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Each target's label. The report asks for one several times per result."""
        names = {result.target for result in self.run.results}
        return {name: Target.named(name).label_on(self.run.header.machine) for name in names}

    def target_label(self, target: str) -> str:
        return self._labels.get(target) or Target.named(target).label_on(self.run.header.machine)

    def is_stand_in(self, target: str) -> bool:
        return self.target_label(target).endswith("(stand-in)")

    def place_of(self, result: Result) -> str:
        if not result.target:
            return result.case
        return f"{result.case} on {self.target_label(result.target)}"

    @cached_property
    def title(self) -> str:
        """The stack's name, made unique in its report."""
        name = self.run.header.name.replace("\n", "\\n")
        if words := ", ".join(filter(None, [self.qualifier, self.label])):
            return f"{name} ({words})"
        return name

    @property
    def started(self) -> str:
        """When the latest run began."""
        return self.runs[-1].header.started

    @cached_property
    def status(self) -> str:
        """The verdict without its limit."""
        return self.run.verdict

    @cached_property
    def checks(self) -> list[Result]:
        return [result for result in self.run.results if result.kind == CHECK]

    @cached_property
    def probes(self) -> list[Result]:
        return [result for result in self.run.results if result.kind == PROBE]

    @cached_property
    def findings(self) -> list[Finding]:
        """What exploring found in any of the runs. A finding is known only where that issue's probe is affected."""
        issues = [catalogue()[result.known] for result in self.affected if result.known in catalogue()]
        findings = []
        for finding in ranked(finding for result in self._every_exploration for finding in result.findings):
            known = next((issue.id for issue in issues if issue.explains(finding)), None)
            findings.append(dataclasses.replace(finding, known=known))
        return findings

    @property
    def trials(self) -> int:
        """How many trials exploring has compared."""
        return sum(result.trials.get(COMPARED, 0) for result in self._every_exploration if result.trials)

    @cached_property
    def explorations(self) -> list[Result]:
        return [result for result in self.run.results if result.kind == EXPLORING]

    @cached_property
    def _every_exploration(self) -> list[Result]:
        return [result for run in self.runs for result in run.finished.values() if result.kind == EXPLORING]

    @cached_property
    def tests(self) -> list[Result]:
        """The results of the user's own suite."""
        return [result for result in self.checks if result.stage == SUITE]

    def command_of(self, test: Result) -> str:
        """Give the command that ran one of the user's tests."""
        selection = self.origins.get(test.key, self.run).header.selection
        if "--" not in selection:
            return ""
        return shlex.join(selection[selection.index("--") + 1 :])

    def is_explained(self, result: Result) -> bool:
        """Say whether this is a command's failure that only repeats the failures of its tests."""
        if not result.explained:
            return False
        return result.status == "error" or any(test.status == result.status for test in self.tests)

    @property
    def affected(self) -> list[Result]:
        """The affected probes, with those that change the verdict first."""
        return sorted((result for result in self.probes if result.status == AFFECTED), key=lambda probe: probe.note)

    @property
    def remarks(self) -> list[Result]:
        """The faults of the installed packages that break nothing that was asked for, with the notes last."""
        return sorted((result for result in self.checks if result.is_remark), key=lambda remark: remark.note)

    @property
    def caveats(self) -> list[str]:
        """Name each known issue, import, requirement and finding that is a caveat."""
        results = (*self.probes, *self.remarks)
        names = [result.known or result.case for result in results if result.is_caveat]
        return list(dict.fromkeys([*names, *(finding.known or finding.id for finding in self.findings)]))

    @cached_property
    def limit(self) -> str:
        """Why the verdict does not speak for the release as a whole, such as ``partial run``. Empty if it does."""
        if self.label:
            return self.label
        if self.run.probes_only:
            return "probes only"
        if "--" in self.run.header.selection:
            return "one command"
        if self.run.is_partial:
            return "partial run"
        return ""

    def with_limit(self, status: str) -> str:
        if self.limit:
            return f"{status} ({self.limit})"
        return status

    @property
    def verdict(self) -> str:
        return self.with_limit(self.status)

    @property
    def scoped_verdict(self) -> str:
        return self.with_limit(with_scope(self.status, self.scope))

    @cached_property
    def scope(self) -> str:
        """What alone fails in a broken stack, such as ``bfloat16 on the CPU``. Empty if the failures are wider."""
        failures = self.run.failures
        stages = {result.step or result.stage for result in failures}
        if not failures or stages & {IMPORT, COLLECTION, COMMAND, SUITE}:
            return ""
        targets = dict.fromkeys(Target.named(result.target) for result in failures)
        if all(target.mode or target.is_gpu or target.is_stand_in for target in targets):
            return " and ".join(dict.fromkeys(map(self._in_words, targets)))
        others = {result.stage for result in self.checks if result.status == PASS} - stages
        if len(stages) <= _STAGES_IN_A_SCOPE and others:
            return ", ".join(sorted(stages))
        return ""

    def _in_words(self, target: Target) -> str:
        if self.is_stand_in(str(target)):
            return self.target_label(str(target))
        place = "the GPU" if target.is_gpu else "the CPU"
        if target.mode in _PRECISIONS:
            return f"{_PRECISIONS[target.mode]} on {place}"
        return place

    @property
    def can_be_recommended(self) -> bool:
        """Whether the whole pipeline ran and passed."""
        return not self.limit and self.status in (WORKS, CAVEATS) and "torch" in self.run.environment.versions

    @property
    def recency(self) -> tuple[object, ...]:
        """A sort key that is greater for newer releases."""
        order = ("torch", "k2", "cuda", "numba", "numpy", "python")
        return (*(numbers(self.all_versions.get(name, "")) for name in order), self.started)

    @cached_property
    def gpus(self) -> str:
        """The machine's GPU models."""
        return " + ".join(sorted({gpu["name"] for gpu in self.run.header.machine.get("gpus", ())}))

    @cached_property
    def all_versions(self) -> dict[str, str]:
        """Each package's version as imported, or else as installed."""
        environment = self.run.environment
        return {**environment.packages, **{name: value for name, value in environment.versions.items() if value}}

    @cached_property
    def targets(self) -> list[Target]:
        names = dict.fromkeys(result.target for result in self.checks)
        return sorted(map(Target.named, names), key=lambda target: (target.is_gpu, target.is_stand_in))

    @cached_property
    def by_target(self) -> dict[str, str]:
        """Count how the checks ended, for each target's label."""
        groups = collections.defaultdict(list)
        for result in self.checks:
            groups[result.target].append(result)
        return {self.target_label(name): _tally(results) for name, results in groups.items()}

    @cached_property
    def causes(self) -> list[FailureGroup]:
        groups = collections.defaultdict(list)
        for result in self.run.failures:
            if not self.is_explained(result):
                groups[signature_of(result)].append(result)
        return [FailureGroup(results, self.rerun(results[0])) for results in groups.values()]

    @property
    def versions(self) -> str:
        versions = self.run.environment.versions
        origins = dict.fromkeys(built_from_source(self.run), " (built from source)")
        return ", ".join(f"{name} {versions[name]}{origins.get(name, '')}" for name in HEADLINE if versions.get(name))

    @property
    def hardware(self) -> str:
        return hardware_of(self.run.header.machine)

    @cached_property
    def coverage(self) -> str:
        return ", ".join(self.target_label(name) for name in self.run.targets_covered) or "nothing"

    @cached_property
    def stages_on_cpu_only(self) -> list[str]:
        """The stages that ran, but not on a GPU that was there for them."""
        if not self.run.header.machine.get("gpus"):
            return []
        ran = [result for result in self.checks if result.ran]
        gpus = {str(target) for target in self.targets if target.is_gpu}
        for_gpu = [result for result in self.checks if result.target in gpus]
        missed = {result.stage for result in for_gpu} - {result.stage for result in for_gpu if result.ran}
        return list(dict.fromkeys(result.stage for result in ran if result.stage in missed))

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the verdict."""
        run, notes = self.run, []
        if run.header.injected:
            notes.append(f"A fault was injected on purpose: {run.header.injected}.")
        if self.has_stand_in_gpu:
            notes.append(STAND_IN_NOTICE)
        if run.targets_covered and not self.ran_on_gpu:
            notes.append("Nothing ran on a GPU.")
        if run.header.selection and not self.parts:
            notes.append(f"Only this was run: {shlex.join(run.header.selection)}")
        if len(run.planned) < run.collected:
            notes.append(f"This is {len(run.planned):,} of the suite's {run.collected:,} cases.")
        if run.uncollected:
            notes.append(abridged("These files of cases were left out: ", run.uncollected, "."))
        if run.missing:
            notes.append(f"{len(run.missing)} cases have no result: the run was cut short.")
        if run.probes_only:
            notes.append("Only probes of known issues ran, and no check of the pipeline.")
        elif run.targets_covered and run.stages_not_run:
            notes.append(abridged("Stages that did not run: ", run.stages_not_run, "."))
        if stages := self.stages_on_cpu_only:
            notes.append(f"Stages that did not run on the GPU, but only on the CPU: {', '.join(stages)}.")
        changed = {result.stage: result.reason for result in reversed(self.checks) if result.has_other_numbers}
        notes += [f"{stage} {reason}." for stage, reason in reversed(changed.items())]
        notes += [f"From a checkout: {line}." for line in built_from_source(run).values()]
        if run.header.added:
            notes.append(f"We added {', '.join(run.header.added)}: an old release needs that, and does not declare it.")
        notes += [f"Differs from the original. {difference}" for difference in run.header.differences]
        return [*notes, *self.merge_notes]

    @property
    def rerun_all(self) -> str:
        """The command that repeats the run."""
        return command_for_run(self.run)

    def rerun(self, result: Result) -> str:
        """Give the command that runs this one case again."""
        return command_for_case(self.origins.get(result.key, self.run), result)


def _tally(results: Sequence[Result]) -> str:
    counts = collections.Counter(result.status for result in results)
    words = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    reasons = [result.reason or "" for result in results if not result.ran]
    return abridged(words.replace(NOT_RUN, "not run: "), reasons, most=2)
