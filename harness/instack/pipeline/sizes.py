"""One rung of a size ladder, ready to be run and judged."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np

from harness.instack.inputs.ladders import Ladder
from harness.instack.pipeline.problems import Problem
from harness.instack.pipeline.stages import Stage


@dataclass(frozen=True)
class Rung:
    function: str
    arguments: dict[str, Any]
    expected: dict[str, Any]
    growth: Mapping[str, float]


@functools.lru_cache(maxsize=16)
def _solved(problem: Problem, ladder: Ladder, size: int, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Kept, since the next stage or target climbs the same ladder."""
    inputs = ladder.build(size, np.random.RandomState([seed, size % 2**32]))
    return inputs, problem.answer(inputs)


def rung(stage: Stage, ladder: Ladder, size: int, seed: int) -> Rung:
    assert stage.problem
    inputs, answer = _solved(stage.problem, ladder, size, seed)
    growth = stage.problem.growth(inputs, answer)
    if ladder.tile is None:
        return Rung(stage.reference, inputs, answer, growth)
    arguments = {"function": stage.reference, "inputs": inputs, "size": ladder.tile(size, inputs)}
    return Rung(
        "harness.instack.pipeline.tiling:tiled",
        arguments,
        {name: np.stack([one, one]) for name, one in answer.items()},
        growth,
    )
