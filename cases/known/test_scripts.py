"""The known issues that are one file each: a script, with its description."""

import pytest

from harness.common.known.catalogue import catalogue
from harness.common.records.finding import COMPILE, EXPORT, NUMBA
from harness.common.records.target import CPU_ONLY
from harness.instack.plugin.probes import STAGE

DEPTHS = {COMPILE: "deep", EXPORT: "standard", NUMBA: "standard"}
"""A probe that compiles takes seconds, and any other a few milliseconds."""


def case(issue):
    marks = [pytest.mark.probe(issue.id), pytest.mark.stage(STAGE), pytest.mark.needs(*issue.needs)]
    marks += [pytest.mark.traits(CPU_ONLY), pytest.mark.depth(DEPTHS.get(issue.mode, "quick"))]
    return pytest.param(issue, marks=marks, id=issue.id)


@pytest.mark.parametrize("issue", [case(issue) for issue in catalogue().values() if issue.script])
def test_script(issue, target, _explorer):
    _explorer.probe(issue, target)
