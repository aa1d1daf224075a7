"""The pipeline on the ten clips, against the golden outputs."""

import pytest

from cases.marks import case
from harness.pipeline.recorded import budgets, golden
from harness.pipeline.stages import RECORDED


@pytest.mark.parametrize("stage", [case(stage) for stage in RECORDED])
def test_stage(stage, target, _settings):
    """Alone and on recorded inputs, so that a fault is pinned to its stage."""
    inputs, budget = (
        stage.gather(golden),
        budgets(target.name if target.name == "cpu+bf16" else target.precision, stage.golden_name),
    )
    # A fault may show in one run of several. The slow stages repeat their work within themselves.
    is_repeated = _settings.reaches("standard") and stage.depth == "quick" and target._is_plain_hardware
    for _ in range(5 if is_repeated else 1):
        target.check(stage.reference, inputs, expected=golden(stage.name), budget=budget)
