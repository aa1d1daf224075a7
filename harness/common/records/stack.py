"""Records one stack's run: what it was, what happened, and the verdict that follows."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field
from typing import Any, Sequence

from harness import __version__
from harness.common.records.result import COMMAND, IMPORT, PROBE, SUITE, Result
from harness.common.records.target import Target

WORKS, CAVEATS, BROKEN, NOT_RUN = "works", "caveats", "broken", "not-run"
DEPTHS = ("quick", "standard", "deep")
MOST_MINUTES_OF_EXPLORING = 7 * 24 * 60


@dataclass(frozen=True)
class Header:
    """What was asked for, and on which machine."""

    name: str
    rerun: list[str]
    """The command that runs this stack again, to which a case and a target can be added."""
    machine: dict[str, Any]
    depth: str
    seed: int
    selection: list[str] = field(default_factory=list)
    """The arguments that narrowed the run, or replaced its cases with a command."""
    lock: list[str] = field(default_factory=list)
    suite: str = ""
    """A hash of the in-stack code, the cases and the fixtures."""
    own_files: str = ""
    """A hash of the user's cases and inputs."""
    injected: str | None = None
    differences: list[str] = field(default_factory=list)
    """How a stack that was rebuilt from a file differs from the original."""
    batch: str = ""
    """The submission to Slurm that began it."""
    harness: str = __version__
    started: str = field(
        default_factory=lambda: datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds")
    )
    sources: str = ""
    """A hash of the user's code that the command or their cases may read."""
    added: list[str] = field(default_factory=list)
    """The requirements that the harness added, because an old release needs them and does not say so."""
    channels: list[str] = field(default_factory=list)
    """The conda channels of a built stack. Its lock has each conda package as ``NAME=VERSION=BUILD``."""

    def selection_of(self, result: Result) -> list[str]:
        """Give the arguments that run this run's command again: for a test of its suite, that test alone."""
        if result.stage != SUITE or "--" not in self.selection:
            return self.selection
        end = self.selection.index("--")
        options = [word for word in self.selection[:end] if not word.startswith("--case=")]
        return [*options, f"--case={result.case}", *self.selection[end:]]


@dataclass(frozen=True)
class Environment:
    """What the interpreter itself reported."""

    versions: dict[str, str | None] = field(default_factory=dict)
    """As imported, with ``python`` and torch's ``cuda``."""
    loaded_from: dict[str, str] = field(default_factory=dict)
    """Relative to the interpreter's prefix where a module lies under it."""
    packages: dict[str, str] = field(default_factory=dict)
    """Every installed distribution."""
    unimportable: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list, compare=False)
    """The modules that were tried and imported."""
    optional: dict[str, str] = field(default_factory=dict, compare=False)
    """The extensions that do not load here and that their own packages do without, each with its error."""
    conda: dict[str, str] = field(default_factory=dict)
    """Every conda package, native ones too, as ``VERSION=BUILD``."""
    libraries: dict[str, str] = field(default_factory=dict, compare=False)
    """The ``blas``, ``ffmpeg``, ``libsndfile``, ``cudnn`` and ``glibc`` that its imports loaded."""


@dataclass
class StackRun:
    header: Header
    environment: Environment = field(default_factory=Environment)
    planned: dict[tuple[str, str], Result] = field(default_factory=dict)
    finished: dict[tuple[str, str], Result] = field(default_factory=dict)
    ended: bool = False
    obstacle: str | None = None
    """Why the stack could not be tested at all, such as a failed install."""
    collected: int = 0
    """How many cases pytest found for this depth and these targets, before any were deselected. 0 if unknown."""
    uncollected: list[str] = field(default_factory=list)
    """Our files of cases that pytest never opened."""
    plans: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """The cases of each folder that has had a pytest of its own. Ours has the empty name."""
    retries: set[tuple[str, str]] = field(default_factory=set)
    """Cases that failed just before an interruption, and are yet to be run again."""

    def is_pending(self, key: tuple[str, str]) -> bool:
        return key in self.planned and (key not in self.finished or key in self.retries)

    @property
    def is_partial(self) -> bool:
        """Whether less than the whole suite was planned, by whatever means."""
        return bool(self.header.selection or self.uncollected) or len(self.planned) < self.collected

    @property
    def missing(self) -> list[Result]:
        """Cases that were collected and have no result."""
        reason = "the run stopped before this case"
        return [case.with_(reason=reason) for key, case in self.planned.items() if key not in self.finished]

    @property
    def results(self) -> list[Result]:
        """Failures to import first, then every case in the order of collection."""
        unplanned = {key: result for key, result in self.finished.items() if key not in self.planned}
        missing = {result.key: result for result in self.missing}
        return list({**unplanned, **self.planned, **missing, **self.finished}.values())

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.failed]

    @property
    def complete(self) -> bool:
        return self.ended and not self.missing

    @property
    def targets_covered(self) -> list[str]:
        return list(dict.fromkeys(result.target for result in self.results if result.ran and not result.is_remark))

    @property
    def stages_not_run(self) -> list[str]:
        results = self.results
        ran = {result.stage for result in results if result.ran}
        return list(dict.fromkeys(result.stage for result in results if result.stage not in ran))

    @property
    def ran_on_gpu(self) -> bool:
        return any(Target.named(name).is_gpu for name in self.targets_covered)

    @property
    def probes_only(self) -> bool:
        """Whether only probes ran, so that the verdict says nothing about the pipeline."""
        return {result.kind for result in self.results if result.ran and not result.is_remark} == {PROBE}

    @property
    def _why_no_command_ran(self) -> str | None:
        """Say why the user's command could not test, if so. Tests that passed before then do not change that."""
        commands = [result for result in self.results if result.stage == COMMAND]
        if "--" not in self.header.selection or not commands or any(result.ran for result in commands):
            return None
        return commands[0].reason

    @property
    def verdict(self) -> str:
        if self.failures:
            return BROKEN
        if self.obstacle or not self.complete or not self.targets_covered or self._why_no_command_ran:
            return NOT_RUN
        if any(result.is_caveat for result in self.results):
            return CAVEATS
        return WORKS

    @property
    def reason(self) -> str | None:
        """Why the verdict is ``broken`` or ``not-run``."""
        if self.failures:
            return describe_failures(self.failures)
        if self.verdict != NOT_RUN:
            return None
        if self.obstacle or not self.complete:
            return self.obstacle or "the run was cut short"
        reasons = (result.reason for result in self.results if not result.is_remark)
        return self._why_no_command_ran or next(reasons, "no case was selected")


def describe_failures(failures: Sequence[Result]) -> str:
    """Say where and why the first one failed, and count the rest."""
    first, *others = failures
    place = first.case if first.stage == IMPORT else first.stage
    if others:
        return f"{place}: {first.reason} (and {len(others)} more)"
    return f"{place}: {first.reason}"
