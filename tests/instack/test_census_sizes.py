"""The census's samples at real sizes, and where they are tried."""

import numpy as np
import pytest

from harness.common.records.target import CPU
from harness.instack.census.check import groups
from harness.instack.census.inputs import Input, normal
from harness.instack.census.sizes import Long, decided_at_the_ends, stretched
from harness.instack.plugin.census import trials_of


def tried(depth):
    for group in groups().values():
        for trial in trials_of(group, CPU, depth):
            yield group.checks[trial.check].samples[trial.sample], trial


def test_quick_leaves_out_every_large_sample():
    for sample, _ in tried("quick"):
        assert not isinstance(sample, Long)
        assert all(np.prod(one.shape) < 20_000 for one in sample.values() if isinstance(one, Input))


def test_standard_tries_every_long_sample_in_full_precision():
    declared = {
        id(one)
        for group in groups().values()
        for check in group.checks
        for one in check.samples
        if isinstance(one, Long)
    }
    found = {(id(sample), trial.precision) for sample, trial in tried("standard") if isinstance(sample, Long)}
    assert declared
    assert found == {(one, "fp32") for one in declared}


def test_one_axis_is_long_at_a_time():
    samples = stretched(lambda batch=2, frames=3: {"x": normal(batch, frames)})
    assert [sample["x"].shape for sample in samples] == [(259, 3), (2, 3001)]


@pytest.mark.parametrize("seed", range(3))
def test_the_ends_hold_the_extremes(seed):
    x = decided_at_the_ends(2, 5003, 1).draw(np.random.RandomState(seed)).astype(np.float32)
    assert x.argmax(1).ravel().tolist() == [5002, 0]
    assert x.argmin(1).ravel().tolist() == [0, 5002]
    assert len(np.unique(x)) == x.size
