"""Chooses which spellings, samples, memory layouts and types of a check are tried."""

from __future__ import annotations

import itertools
from typing import Iterator, NamedTuple, Sequence

import numpy as np

from harness.instack.census.check import Check, Group, describe
from harness.instack.census.inputs import Input
from harness.instack.census.sizes import Long

CONTIGUOUS, TRANSPOSED, SLICED = "contiguous", "transposed", "sliced"
"""The last two axes swapped in memory, and every second element of a larger buffer."""
NO = "no"
"""In place of the gradient's layout: the call runs under ``no_grad``, where torch has kernels of its own."""
_LAYOUTS = [(CONTIGUOUS, CONTIGUOUS), (TRANSPOSED, CONTIGUOUS), (CONTIGUOUS, TRANSPOSED), (SLICED, SLICED)]
HALVES = ("fp16", "bf16")

FIRST, FEW, SPREAD, ALL = range(4)
"""Each spelling on the first sample; each spelling and each sample once; each pair of them on dense and on strided
inputs; each pair in every layout."""
_LARGE = 20_000
"""A sample with this many elements, or a ``Long`` one, is tried only in ``ALL``, in one layout for each spelling."""


class Trial(NamedTuple):
    """One call: indexes of a check, its sample and its spelling, and the layouts of the inputs and the gradient."""

    check: int
    sample: int
    spelling: int
    inputs: str
    gradient: str
    precision: str

    def call(self, group: Group) -> str:
        return group.checks[self.check].spellings[self.spelling]

    def describe(self, group: Group) -> str:
        sample = describe(group.checks[self.check].samples[self.sample])
        return f"{sample or 'no input'} in {self.precision} ({self.inputs} inputs, {self.gradient} gradient)"


def _has_gradient(check: Check) -> bool:
    return bool(check.gradient and check.answer)


def _inputs(check: Check, sample: int) -> list[Input]:
    return [one for one in check.samples[sample].values() if isinstance(one, Input)]


def _is_large(check: Check, sample: int) -> bool:
    return isinstance(check.samples[sample], Long) or any(
        np.prod(one.shape) >= _LARGE for one in _inputs(check, sample)
    )


def _layouts(check: Check, sample: int, turn: int, breadth: int) -> list[tuple[str, str]]:
    """Give the layouts of one pair. Where they are not all tried, they take turns."""
    if not _inputs(check, sample):
        return _LAYOUTS[:1]
    wanted = _LAYOUTS
    if breadth <= FEW or _is_large(check, sample):
        wanted = [_LAYOUTS[turn % 4]]
    elif breadth == SPREAD:
        wanted = [_LAYOUTS[turn % 4], _LAYOUTS[3 - turn % 4]]
    inputs = [one if check.strided else CONTIGUOUS for one, _ in wanted]
    gradients = [other if _has_gradient(check) else CONTIGUOUS for _, other in wanted]
    return list(dict.fromkeys(zip(inputs, gradients)))


def _pairs(check: Check, breadth: int) -> list[tuple[int, int]]:
    """Pair samples with spellings."""
    samples, spellings = range(len(check.samples)), len(check.spellings)
    if breadth == ALL:
        return list(itertools.product(samples, range(spellings)))
    small = [sample for sample in samples if not _is_large(check, sample)]
    if breadth != FEW or not small:
        return list(itertools.product(small[:1] if breadth == FIRST else small, range(spellings)))
    turns = range(max(len(small), spellings))
    return sorted((small[turn % len(small)], turn % spellings) for turn in turns)


def _trials(index: int, check: Check, breadth: int, precision: str) -> Iterator[Trial]:
    if (precision in (*HALVES, "tf32") and not check.half) or (precision == "fp64" and not check.double):
        return
    for sample, spelling in _pairs(check, breadth):
        for layout in _layouts(check, sample, sample + spelling + sample // len(check.spellings), breadth):
            yield Trial(index, sample, spelling, *layout, precision)


def choose(
    group: Group, breadth: int, precision: str, others: Sequence[str] = (), *, long: bool = False
) -> list[Trial]:
    """List a group's trials in a target's precision, and a few in each of the ``others``.

    The ``Long`` samples are left out unless ``long`` is set.
    """
    trials: list[Trial] = []
    fewer = FEW if breadth == ALL else FIRST
    for index, check in enumerate(group.checks):
        trials += _trials(index, check, breadth, precision)
        if group.library == "torch" and breadth > FEW and _has_gradient(check) and check.inference:
            trials += [trial._replace(gradient=NO) for trial in _trials(index, check, FEW, precision)]
        for other in others:
            trials += [one for one in _trials(index, check, fewer, other) if _inputs(check, one.sample)]
    return [one for one in trials if long or not isinstance(group.checks[one.check].samples[one.sample], Long)]
