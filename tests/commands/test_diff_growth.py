"""Which layers ``diff`` calls slower or larger, given what each run measured."""

import itertools
from types import SimpleNamespace

import pytest

from harness.commands.diff.comparison import Comparison
from harness.commands.diff.growth import MEMORY, TIME, Limits, find_growth
from harness.commands.diff.recordings import Origin, Recording
from harness.commands.diff.sides import Script
from harness.common.records.activity import LayerUsage


@pytest.fixture(autouse=True, params=[0, 10_000], ids=["idle", "busy"])
def load(request, monkeypatch):
    monkeypatch.setattr("os.getloadavg", lambda: [request.param] * 3)
    return request.param


def usage(inner_seconds, inner_bytes=0):
    """Three calls of a model with two layers."""
    layers = [
        ("block.inner", inner_seconds, inner_bytes),
        ("block", inner_seconds + 0.01, inner_bytes),
        ("head", 0.1, 0),
    ]
    return [LayerUsage("Model", module, False, seconds, peak) for module, seconds, peak in layers] * 3


def grown(before, after, limits=None):
    """The first run of each side is the recorded one, and the others take turns."""
    recorded = [Recording(Origin("stack", "cpu"), [], usage=runs[0]) for runs in (before, after)]
    timed = [itertools.cycle(runs[1:]) for runs in (before, after)]
    sides = [SimpleNamespace(time=lambda script, one_thread, runs=runs: next(runs)) for runs in timed]
    return find_growth(Comparison(*recorded), sides, Script(()), limits or Limits(), print)


def test_the_innermost_layer_that_grew_is_named(load):
    slower, larger = sorted(grown([usage(0.1)] * 2, [usage(0.2, 10**9)] * 2), key=lambda growth: growth.ratio)
    assert (slower.module, slower.resource, slower.ratio) == ("block.inner", TIME, pytest.approx(2))
    assert slower.one_thread == bool(load)
    assert (larger.module, larger.resource, larger.after) == ("block.inner", MEMORY, 10**9)
    assert [Limits(slowdown=most).are_exceeded_by(slower) for most in (1.9, 2.1, None)] == [True, False, False]


def test_a_busy_machine_makes_no_layer_slower_and_hides_none():
    assert grown([usage(0.1)] * 2, [usage(0.5), usage(0.4), usage(0.3), usage(0.1)]) == []
    (found,) = grown([usage(0.1), usage(0.3), usage(0.1), usage(0.1)], [usage(0.2)] * 2)
    assert found.ratio == pytest.approx(2)


def test_sides_that_look_alike_are_timed_only_for_a_limit():
    assert grown([usage(0.1)], [usage(0.1)]) == []  # a timed run would raise
    (found,) = grown([usage(0.1)] * 2, [usage(0.1), usage(0.13)], Limits(slowdown=1.2))
    assert found.ratio == pytest.approx(1.3)
