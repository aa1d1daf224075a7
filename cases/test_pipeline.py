"""The pipeline on the ten clips, against the golden outputs."""

import pytest

from cases.marks import case
from harness.errors import NotRun
from harness.pipeline.recorded import budgets, golden
from harness.pipeline.stages import RECORDED


@pytest.mark.parametrize("stage", [case(stage) for stage in RECORDED])
def test_stage(stage, target):
    """Alone and on recorded inputs, so that a fault is pinned to its stage."""
    budget = budgets("fp32", stage.golden_name)
    target.check(stage.reference, stage.gather(golden), expected=golden(stage.name), budget=budget)


@pytest.mark.stage("chain")
@pytest.mark.needs("torch")
def test_chain(target):
    """Each stage on the outputs of those before it, in one process.

    It goes round twice, so that every stage also runs after every other library has. A stage
    that cannot run here is bridged with its golden outputs; its own case says why.
    """
    outputs = {}
    for stage in RECORDED * 2:
        target._step(stage.name)
        inputs = stage.gather(lambda name: outputs.get(name) or golden(name))
        try:
            outputs[stage.name] = target._needing(stage.needs).check(
                stage.reference, inputs, expected=golden(stage.name), budget=budgets("chain", stage.golden_name)
            )
        except NotRun:
            if not outputs:
                raise
