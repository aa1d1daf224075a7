"""Each operation that public recipes call, forward and backward, against a float64 answer from NumPy."""

import importlib
from pathlib import Path

import pytest

from harness.common.records.target import CPU_ONLY, MIXED_PRECISION, NATIVE, NO_STAND_INS
from harness.instack.census.check import groups
from harness.instack.plugin.census import GroupRun


def case(group):
    # k2's own kernels are the same on cpu-scalar as on the CPU.
    traits = [NATIVE] if group.library == "torch" else [NATIVE, NO_STAND_INS]
    if all(check.host_only for check in group.checks):
        traits.append(CPU_ONLY)
    if any(check.half for check in group.checks):
        traits.append(MIXED_PRECISION)
    marks = [pytest.mark.stage(group.stage), pytest.mark.needs("torch", group.library), pytest.mark.traits(*traits)]
    return pytest.param(group, marks=marks, id=group.id)


def probes():
    """Find the probes of the faults that the census has found, by issue."""
    files = sorted(Path(__file__).with_name("known").glob("test_census_*.py"))
    modules = [importlib.import_module(f"cases.known.{file.stem}") for file in files]
    return {one.issue.id: one for module in modules for one in vars(module).values() if hasattr(one, "issue")}


@pytest.mark.parametrize("group", [case(group) for group in groups().values()])
def test_operations(group, target, _settings):
    GroupRun(group, target, _settings.seed, probes()).check(_settings.depth)
