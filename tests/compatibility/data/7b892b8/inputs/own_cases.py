"""A user's cases, which need no torch."""

import numpy as np
import pytest
from hypothesis import given, settings

from harness import testing


def double(on, values):
    assert isinstance(on, testing.Place)
    return {"doubled": 2 * values}


@pytest.mark.stage("doubling")
@pytest.mark.depth("quick")
@pytest.mark.traits("cpu-only")
@pytest.mark.needs("numpy")
def test_mine_passes(target):
    assert isinstance(target, testing.TargetRunner)
    assert (target.name, target.precision) == ("cpu", "fp32")
    assert target.run(double, {"values": np.ones(1)})["doubled"] == 2
    target.check(double, {"values": np.ones(3)}, budget=testing.Budget(1e-6, 1e-5))


def test_mine_mismatches(target):
    target.check(double, {"values": np.ones(3)}, budget=testing.Budget(1e-6, 1e-5), expected={"doubled": np.ones(3)})


def test_mine_cannot_run(target):
    raise testing.NotRun("no microphone")


def test_mine_builds_a_lattice():
    (fsa,) = testing.Lattice([testing.Fsa.of([(0, 1, 7, 0.5), (1, 2, -1, 0.25)])]).fsas
    columns = [column.tolist() for column in (fsa.src, fsa.dst, fsa.labels, fsa.scores)]
    assert (fsa.num_states, columns) == (3, [[0, 1], [1, 2], [7, -1], [0.5, 0.25]])


@settings(max_examples=2, deadline=None, database=None)
@given(testing.ctc_batches(), testing.rnnt_batches(), testing.fsas(), testing.fsa_vectors(), testing.launch_shapes())
def test_mine_draws(ctc, rnnt, fsa, vector, shape):
    assert {"logits", "lengths", "targets", "target_lengths"} <= set(ctc) & set(rnnt)
    assert (type(fsa), type(vector)) == (testing.Fsa, testing.Lattice)
    assert {"grid", "block"} <= set(shape)
