"""Chooses which spellings, samples and memory layouts of a check are tried."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from harness.instack.census.check import Check, Group, describe
from harness.instack.census.inputs import Input

CONTIGUOUS, TRANSPOSED, SLICED = "contiguous", "transposed", "sliced"
"""The last two axes swapped in memory, and every second element of a larger buffer."""
_LAYOUTS = [(CONTIGUOUS, CONTIGUOUS), (TRANSPOSED, CONTIGUOUS), (CONTIGUOUS, TRANSPOSED), (SLICED, SLICED)]

FEW, SPREAD, ALL = range(3)
"""Each spelling and each sample once; each pair of them once; each pair in every layout."""
_LARGE = 20_000
"""A sample with this many elements is left out of ``FEW``, and has one layout for each spelling."""


class Trial(NamedTuple):
    """One call: indexes of a check, its sample and its spelling, and the layouts of the inputs and the gradient."""

    check: int
    sample: int
    spelling: int
    inputs: str
    gradient: str

    def call(self, group: Group) -> str:
        return group.checks[self.check].spellings[self.spelling]

    def describe(self, group: Group) -> str:
        sample = describe(group.checks[self.check].samples[self.sample])
        return f"{sample or 'no input'} ({self.inputs} inputs, {self.gradient} gradient)"


def _layouts(check: Check, sample: int) -> list[tuple[str, str]]:
    if not any(isinstance(value, Input) for value in check.samples[sample].values()):
        return _LAYOUTS[:1]
    has_gradient = check.gradient and check.answer
    layouts = [(one if check.strided else CONTIGUOUS, other if has_gradient else CONTIGUOUS) for one, other in _LAYOUTS]
    return list(dict.fromkeys(layouts))


def _is_large(check: Check, sample: int) -> bool:
    return any(np.prod(one.shape) >= _LARGE for one in check.samples[sample].values() if isinstance(one, Input))


def choose(group: Group, breadth: int, *, half: bool) -> list[Trial]:
    """List a group's trials, with those of one sample side by side."""
    trials = []
    for index, check in enumerate(group.checks):
        if half and not check.half:
            continue
        samples, spellings = range(len(check.samples)), len(check.spellings)
        small = [sample for sample in samples if not _is_large(check, sample)]
        pairs = list(itertools.product(samples, range(spellings)))
        if breadth == FEW:
            turns = small[: check.few] or samples[:1]
            pairs = sorted((turns[turn % len(turns)], turn % spellings) for turn in range(max(len(turns), spellings)))
        for sample, spelling in pairs:
            layouts = _layouts(check, sample)
            if breadth != ALL or sample not in small:
                layouts = [layouts[(sample + 2 * spelling + sample // spellings) % len(layouts)]]
            trials += [Trial(index, sample, spelling, *layout) for layout in layouts]
    return trials
