"""Each stage that has an independent referee, on generated inputs."""

import functools

import pytest

from cases.marks import case
from harness.pipeline.stages import STAGES
from harness.plugin.properties import PROPERTIES


@pytest.mark.parametrize(
    ("stage", "name"),
    [case(stage, name, label=name) for stage in STAGES.values() if stage.problem for name in PROPERTIES],
)
def test_property(stage, name, target, _examples):
    _examples.check(stage.name, name, stage.problem.generate, functools.partial(PROPERTIES[name], target, stage))
