"""What must hold of a stage for any valid input."""

from __future__ import annotations

from typing import Any, Callable

from harness.pipeline.recorded import problem_budgets
from harness.pipeline.stages import Stage
from harness.plugin.runner import TargetRunner


def agrees_with_referee(target: TargetRunner, stage: Stage, inputs: dict[str, Any]) -> None:
    assert stage.problem
    answer = stage.problem.referee(**inputs)
    target.check(stage.reference, inputs, expected=answer, budget=problem_budgets(stage.problem, inputs, answer))


PROPERTIES: dict[str, Callable[[TargetRunner, Stage, dict[str, Any]], None]] = {"referee": agrees_with_referee}
