"""Size ladders: one dimension at a time, on both sides of the limits where kernels change or overflow."""

import pytest

from cases.marks import case
from harness.errors import NotRun
from harness.pipeline.recorded import problem_budgets
from harness.pipeline.rungs import rung
from harness.pipeline.stages import STAGES
from harness.plugin.climbing import climb
from harness.records.target import CPU_ONLY, HARDWARE_ONLY

LADDERS = [(stage, ladder) for stage in STAGES.values() if stage.problem for ladder in stage.problem.ladders]
# Stages that share a ladder follow one another, while its answers are still at hand.
LADDERS.sort(key=lambda pair: (pair[0].problem.name, pair[1].dimension))


@pytest.mark.parametrize(
    ("stage", "ladder"),
    [case(stage, one, label=one.dimension, depth=one.depth, traits=[HARDWARE_ONLY]) for stage, one in LADDERS],
)
def test_ladder(stage, ladder, target, _settings):
    def attempt(size):
        one = rung(stage, ladder, size, _settings.seed)
        target.check(
            one.function, one.arguments, expected=one.expected, budget=problem_budgets(stage.problem, one.growth)
        )

    climb(attempt, ladder.rungs(_settings.depth, stage.limits.get(ladder.dimension)), ladder.dimension)


@pytest.mark.parametrize(
    ("stage", "dimension"),
    [
        case(stage, ladder.dimension, label=ladder.dimension, depth=ladder.depth, traits=[CPU_ONLY])
        for stage, ladder in LADDERS
        if ladder.dimension in stage.limits
    ],
)
def test_beyond_the_librarys_limit(stage, dimension):
    """The rungs that are left out show in the report as not run."""
    raise NotRun(f"above {dimension} {stage.limits[dimension]:,}, the library's indexes overflow by design")
