"""Valid calls, varied in layout, type, size, value and mode, against twins that must agree."""

import pytest

from harness.common.records.target import CPU_ONLY, HARDWARE_ONLY
from harness.instack.explore.plan import MODES, ON_GPUS, fixed_slices, timed_slices
from harness.instack.plugin.settings import SETTINGS


def case(part):
    marks = [
        pytest.mark.explores,
        pytest.mark.stage(f"explore-{part.mode}"),
        pytest.mark.needs(*MODES[part.mode].needs),
        pytest.mark.traits(HARDWARE_ONLY if part.mode in ON_GPUS else CPU_ONLY),
    ]
    if not part.is_timed:
        marks.append(pytest.mark.depth("deep" if part.number else "standard"))
    return pytest.param(part, marks=marks, id=part.id)


def pytest_generate_tests(metafunc):
    settings = metafunc.config.stash[SETTINGS]
    slices = fixed_slices() + timed_slices(settings.explore, settings.workers, settings.gpus)
    metafunc.parametrize("part", list(map(case, slices)))


def test_explore(part, target, _explorer):
    _explorer.explore(part, target)
