"""The golden outputs, which are also the next stages' recorded inputs, and their error budgets."""

from __future__ import annotations

import functools
import json
from typing import Any, Mapping

from harness.common.compare.budget import Budget
from harness.common.formats.arrays import load_arrays
from harness.common.layout import FIXTURES
from harness.instack.pipeline.corpus import clips
from harness.instack.pipeline.problems import Problem
from harness.instack.pipeline.stages import STAGES

GOLDEN = FIXTURES / "golden"
BUDGETS = GOLDEN / "budgets.json"
BUDGETS_FORMAT = 1


@functools.lru_cache(maxsize=None)
def golden(stage: str) -> Any:
    return clips() if stage == "clips" else load_arrays(GOLDEN / f"{STAGES[stage].golden_name}.npz")


@functools.lru_cache(maxsize=None)
def _stored() -> Any:
    return json.loads(BUDGETS.read_text("utf-8"))


def budgets(section: str, name: str) -> dict[str, Budget]:
    """By output. ``section`` is ``problems``, ``chain``, or for the stages alone a precision or ``cpu+bf16``."""
    return {output: Budget(**fields) for output, fields in _stored()[section][name].items()}


def problem_budgets(problem: Problem, growth: Mapping[str, float]) -> dict[str, Budget]:
    """Grown to fit one input. Only the referee's answer has a say in that, never the run being judged."""
    return {name: budget.times(growth.get(name, 1)) for name, budget in budgets("problems", problem.name).items()}
