"""Derives the GPU's error budgets from the errors that a healthy GPU made."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from harness.common.records.target import PRECISIONS
from harness.instack.pipeline.recorded import budgets
from harness.instack.pipeline.stages import STAGES
from tools.golden.errors import FACTOR, LOW_PRECISION_FACTOR
from tools.gpu.archive import MeasuredSection

MOST_SHARE = 5
"""cuDNN's approximate tanh takes an LSTM to 4.7 times a CPU's budget. An error beyond that is a finding."""


@dataclass(frozen=True)
class Share:
    """The worst error in one measure of one output, beside the budget that was made on a CPU."""

    section: str
    name: str
    output: str
    measure: str
    error: float
    cpu_budget: float

    @property
    def used(self) -> float:
        return self.error / self.cpu_budget


def shares_of(sections: Mapping[str, MeasuredSection]) -> Iterator[Share]:
    """List every error of the stages that never failed outright."""
    for section, measured in sections.items():
        failed = [STAGES[name] for name in measured.failed if name in STAGES]
        unhealthy = {stage.golden_name for stage in failed} | {stage.problem.name for stage in failed if stage.problem}
        for name in sorted(measured.errors.keys() - unhealthy):
            for output, budget in budgets(section, name).items():
                for measure in ("mean", "worst"):
                    error = getattr(measured.errors[name][output], measure)
                    yield Share(section, name, output, measure, error, getattr(budget, measure))


def widen(stored: dict[str, Any], shares: list[Share]) -> list[Share]:
    """Give the GPU the margin over its worst error that the CPU has over its own. Returns what was too wrong for that.

    No budget is narrowed, since one model of GPU says little about the others.
    """
    refused = [share for share in shares if not share.used <= MOST_SHARE]
    suspect = {(share.section, share.name) for share in refused}
    for share in shares:
        factor = LOW_PRECISION_FACTOR if share.section in PRECISIONS else FACTOR
        needed = float(f"{factor * share.error:.2g}")
        if needed > share.cpu_budget and (share.section, share.name) not in suspect:
            budget = stored.setdefault(share.section, {}).setdefault(share.name, {}).setdefault(share.output, {})
            budget[share.measure] = max(needed, budget.get(share.measure, 0))
    return refused
