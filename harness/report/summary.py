"""What every form of the report says about a run, worked out once."""

from __future__ import annotations

import collections
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.known.catalogue import linked
from harness.records.result import AFFECTED, CHECK, NOT_RUN, PROBE, STATUSES, Result
from harness.records.stack import CAVEATS, WORKS, StackRun
from harness.records.target import STAND_INS, Target

RERUN_FOLDER = "harness-out/rerun"
_SHOWN_VERSIONS = ("python", "torch", "cuda", "numba", "k2", "numpy")


@dataclass(frozen=True)
class Cell:
    """The cases of one stage on one target."""

    results: Sequence[Result]
    footnotes: Mapping[str, int]

    @property
    def status(self) -> str:
        return min((result.status for result in self.results), key=STATUSES.index)

    @property
    def text(self) -> str:
        if self.status == NOT_RUN:
            reason = self.results[0].reason or ""
            return f"not run ({self.footnotes[reason]})" if reason in self.footnotes else f"not run: {reason}"
        count = sum(result.status == self.status for result in self.results)
        return self.status if count == len(self.results) else f"{self.status} {count}/{len(self.results)}"


@dataclass(frozen=True)
class Cause:
    """The failures that share a signature, and the command that reruns the first."""

    results: Sequence[Result]
    rerun: str


@dataclass(frozen=True)
class Summary:
    run: StackRun

    def __post_init__(self) -> None:
        """Here and not as they are written, so that old results are linked to new records too."""
        self.run.finished.update({result.key: linked(result) for result in self.run.failures})

    @cached_property
    def checks(self) -> list[Result]:
        return [result for result in self.run.results if result.kind == CHECK]

    @cached_property
    def probes(self) -> list[Result]:
        return [result for result in self.run.results if result.kind == PROBE]

    @property
    def affected(self) -> list[Result]:
        """Those that change the verdict first."""
        return sorted((result for result in self.probes if result.status == AFFECTED), key=lambda one: one.note)

    @property
    def verdict(self) -> str:
        """With whatever keeps it from being a verdict on the release."""
        run = self.run
        return run.verdict + (
            " (injected fault)" if run.header.injected else " (probes only)" if run.probes_only else ""
        )

    @property
    def can_be_recommended(self) -> bool:
        """Only after the whole pipeline."""
        run = self.run
        is_whole = not (run.header.injected or run.probes_only or run.header.selection)
        return is_whole and run.verdict in (WORKS, CAVEATS) and "torch" in run.environment.versions

    @cached_property
    def all_versions(self) -> dict[str, str]:
        """As imported, or else as installed."""
        environment = self.run.environment
        return {**environment.packages, **{name: value for name, value in environment.versions.items() if value}}

    @cached_property
    def targets(self) -> list[Target]:
        names = dict.fromkeys(result.target for result in self.checks)
        return sorted(map(Target.named, names), key=lambda target: (target.is_gpu, target.is_stand_in))

    @cached_property
    def footnotes(self) -> dict[str, int]:
        """Each reason for not running that is too long for a cell, and its number."""
        reasons = dict.fromkeys(result.reason or "" for result in self.checks if not result.ran)
        return {reason: number for number, reason in enumerate((one for one in reasons if one != "no GPU"), 1)}

    @cached_property
    def grid(self) -> dict[str, list[Cell | None]]:
        """By stage, a cell per target; None where the stage has no case for that target."""
        cells: dict[str, dict[str, list[Result]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for result in self.checks:
            cells[result.stage][result.target].append(result)
        names = [str(target) for target in self.targets]
        return {
            stage: [Cell(row[name], self.footnotes) if name in row else None for name in names]
            for stage, row in cells.items()
        }

    @cached_property
    def causes(self) -> list[Cause]:
        groups = collections.defaultdict(list)
        for result in self.run.failures:
            groups[result.signature].append(result)
        return [Cause(results, self.rerun(results[0])) for results in groups.values()]

    @property
    def versions(self) -> str:
        versions = self.run.environment.versions
        return ", ".join(f"{name} {versions[name]}" for name in _SHOWN_VERSIONS if versions.get(name))

    @property
    def hardware(self) -> str:
        machine = self.run.header.machine
        gpus = [f"{gpu['name']} (compute capability {gpu['capability']})" for gpu in machine.get("gpus", ())]
        driver = [f"driver {machine['driver']}"] if machine.get("driver") else []
        return ", ".join([machine.get("cpu", "unknown CPU"), *(gpus or ["no GPU"]), *driver])

    @property
    def coverage(self) -> str:
        return ", ".join(Target.named(name).label for name in self.run.targets_covered) or "nothing"

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the verdict."""
        run, notes = self.run, []
        if run.header.injected:
            notes.append(f"A fault was injected on purpose: {run.header.injected}.")
        if run.targets_covered and not run.ran_on_gpu:
            notes.append("Nothing ran on a GPU.")
        if run.header.selection:
            notes.append(f"Only this was run: {shlex.join(run.header.selection)}")
        if run.missing:
            notes.append(f"{len(run.missing)} cases have no result: the run was cut short.")
        if run.probes_only:
            notes.append("Only probes of known issues ran, and no check of the pipeline.")
        elif run.targets_covered and run.stages_not_run:
            notes.append(f"Stages that did not run: {', '.join(run.stages_not_run)}.")
        return notes + [f"Differs from the original. {difference}" for difference in run.header.differences]

    @property
    def stand_ins(self) -> list[str]:
        devices = dict.fromkeys(target.device for target in self.targets if target.is_stand_in)
        return [f"{name} is a stand-in, not a GPU: {STAND_INS[name]}." for name in devices]

    def rerun(self, result: Result) -> str:
        header = self.run.header
        is_harness = header.rerun[:1] != ["pytest"]
        words = [*header.rerun, *([f"--out={RERUN_FOLDER}"] if is_harness else [])]
        if result.stage == "import" and is_harness:
            words = [word for word in words if not word.startswith(("--cases=", "--inputs=", "--inject="))]
            return shlex.join([*words, "--", "python", "-c", result.case])
        if "--" in header.selection:
            return shlex.join([*words, *header.selection])
        if result.key not in self.run.planned:
            return shlex.join(words)
        return shlex.join([*words, f"--target={result.target}", f"--case={result.case}"])
