"""Runs the stacks of cells as ``harness run`` does, here or on Slurm, and makes cells of their results."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import cast

from harness.commands.map.resolver import NotInstallable
from harness.common.errors import NotRun
from harness.common.output import listed
from harness.common.packages import HEADLINE, SPEC_PACKAGES, SPEECH_PACKAGES
from harness.common.records.result import AFFECTED, NOT_AFFECTED
from harness.common.records.stack import CAVEATS, WORKS, StackRun
from harness.report.recommend import install_command
from harness.report.summary import Summary, signature_of
from harness.report.table import NOT_INSTALLABLE, Cell, Verdict, Versions
from harness.runner.job import StackJob
from harness.runner.local import run_locally
from harness.runner.request import Progress, RunRequest
from harness.runner.slurm import run_on_slurm
from harness.runner.slurm_queue import Resources
from harness.stacks.cache import digest
from harness.stacks.installing.build import Locked
from harness.stacks.spec import names_of

_JOBS_IN_A_ROUND = 16
_DOES_NOT_INSTALL = re.compile(r"could not (install|build)(?!.*(No space left|quota exceeded|Permission denied))")


@dataclass
class CellRunner:
    request: RunRequest
    progress_of: Callable[[str], Progress]
    slurm: Resources | None = None
    runs: dict[str, StackRun] = field(default_factory=dict)
    """Each stack that has been run, by its name."""

    @property
    def at_once(self) -> int:
        """How many cells to measure before the next are chosen. A round on Slurm costs a wait in the queue."""
        if self.slurm:
            return _JOBS_IN_A_ROUND
        return self.request.jobs

    def measure(self, stacks: Sequence[tuple[Versions, Locked]]) -> list[Cell]:
        jobs = [StackJob(locked, _rerun(locked)) for _, locked in stacks]
        if self.slurm:
            runs = run_on_slurm(jobs, self.request, self.slurm, self.progress_of)
        else:
            runs = run_locally(jobs, self.request, self.progress_of)
        cells = []
        for (versions, locked), run in zip(stacks, runs, strict=True):
            self.runs[locked.name] = run
            cells.append(cell_of(versions, run, names_of(locked.spec.packages)))
            self.progress_of(locked.name).say(cells[-1].verdict)
        return cells


def _rerun(locked: Locked) -> list[str]:
    spec = locked.spec
    keys = [f"{key}={vars(spec)[key]}" for key in ("channel", "python", "cuda", *SPEC_PACKAGES) if vars(spec)[key]]
    return ["harness", "run", f"--stack={','.join(keys)}", *(f"--with={text}" for text in spec.packages)]


def refused(versions: Versions, obstacle: NotRun) -> Cell:
    """Make the cell of a stack that does not resolve."""
    if isinstance(obstacle, NotInstallable):
        return Cell(versions, NOT_INSTALLABLE, measured=True, reason=str(obstacle))
    return Cell(versions, reason=str(obstacle))


def cell_of(versions: Versions, run: StackRun, asked: Collection[str] = ()) -> Cell:
    """Say what a run means for its cell. ``asked`` names the packages that the cell's install command must have."""
    if _DOES_NOT_INSTALL.match(run.obstacle or ""):
        return refused(versions, NotInstallable(run.obstacle))
    summary = Summary(run)
    verdict, reason, cause = summary.status, run.reason, ""
    answers: dict[str, set[str]] = {AFFECTED: set(), NOT_AFFECTED: set()}
    for probe in summary.probes:
        if probe.known and probe.status in answers:
            answers[probe.status].add(probe.known)
    if run.failures:
        cause = digest(signature_of(run.failures[0]))
    elif verdict == WORKS and run.probes_only and summary.affected:  # a note is what was asked about
        verdict = CAVEATS
    if verdict == CAVEATS:
        caveats = summary.caveats or sorted(answers[AFFECTED])
        reason, cause = listed(caveats), digest(sorted(answers[AFFECTED]), len(summary.remarks))
    shown = dict.fromkeys([*HEADLINE, *SPEECH_PACKAGES, *versions, *asked])
    return Cell(
        versions,
        cast(Verdict, verdict),
        measured=bool(run.finished),
        reason=reason,
        scope=summary.scope,
        cause=cause,
        installed={name: summary.all_versions[name] for name in shown if name in summary.all_versions},
        channel=", ".join(run.header.channels),
        install=install_command(run, also=[*versions, *asked], with_frameworks=True),
        affected=tuple(sorted(answers[AFFECTED])),
        not_affected=tuple(sorted(answers[NOT_AFFECTED] - answers[AFFECTED])),
        date=run.header.started[:10],
    )
