"""Holds a stage to its golden outputs, and says what it means when another release of a framework differs."""

from __future__ import annotations

from typing import Any, Mapping

from harness.common.compare.budget import Budget
from harness.common.compare.outputs import compare, first_fault
from harness.common.errors import NotRun
from harness.common.formats.arrays import load_arrays
from harness.common.frameworks import frameworks
from harness.common.records.signature import Failure
from harness.instack.pipeline.recorded import file_before, golden
from harness.instack.pipeline.stage import Stage
from harness.instack.pipeline.tiny_models import PARAMETERS
from harness.instack.plugin.releases import golden_releases, installed_release
from harness.instack.plugin.runner import TargetRunner

_RUNS_OF_A_WORKAROUND = 5


def check_golden(target: TargetRunner, stage: Stage, budget: Mapping[str, Budget]) -> None:
    """Fail the case unless the stage gives its golden outputs, or those from before an intended change."""
    __tracebackhide__ = True
    inputs, expected = stage.gather(golden), golden(stage.name)
    try:
        target.check(stage.entry_point, inputs, expected=expected, budget=budget)
    except Failure as failure:
        if stage.known and failure.signature.status in ("mismatch", "flaky") and _is_cured(target, stage, budget):
            target._note(known=stage.known)
            raise
        if not stage.framework or failure.signature.status != "mismatch":
            raise
        got = target.run(stage.entry_point, inputs)
        if not _passes_as_earlier(target, stage, got, budget):
            _raise_if_other_model(stage.framework, got, expected)
            raise


def _is_cured(target: TargetRunner, stage: Stage, budget: Mapping[str, Budget]) -> bool:
    """Tell whether the known issue's workaround gives the golden outputs, so often that it is not by luck."""
    inputs = {**stage.gather(golden), "workaround": True}
    runs = (target.run(stage.entry_point, inputs) for _ in range(_RUNS_OF_A_WORKAROUND))
    return not any(first_fault(compare(got, golden(stage.name), budget)) for got in runs)


def _passes_as_earlier(target: TargetRunner, stage: Stage, got: Any, budget: Mapping[str, Budget]) -> bool:
    for change in stage.changes:
        earlier = load_arrays(file_before(stage, change))
        if not first_fault(compare(got, earlier, budget)):
            title = frameworks()[str(stage.framework)].title
            reason = f"gives the numbers from before an intended change: {title} {change.release} {change.what}"
            target._note(errors=None, mismatch=None, change=change.release, reason=reason)
            target.check(stage.entry_point, stage.gather(golden), expected=earlier, budget=budget)
            return True
    return False


def _raise_if_other_model(name: str, got: Any, expected: Any) -> None:
    release = installed_release(name)
    if release not in golden_releases(name) and got.get(PARAMETERS) != expected.get(PARAMETERS):
        raise NotRun(f"this stage does not fit {frameworks()[name].title} {release}, whose model has other parameters")
