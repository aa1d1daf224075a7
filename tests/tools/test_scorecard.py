"""What the scorecard counts as a catch."""

import re
from collections import Counter

import pytest

from benchmarks.scorecard.registry import declared_faults
from tests.support import ROOT

SILENT = "losses.py:ctc_of_an_empty_target_is_zero"
RAISING = "public_failures.py:dispatcher_refuses_a_launch_shape"
OWN_BUG = "TypeError: _() missing 1 required positional argument: 'lengths'"


@pytest.mark.parametrize(
    ("fault", "status", "reason", "is_caught"),
    [
        (SILENT, "mismatch", "cpu is wrong in loss", True),
        (SILENT, "error", "AssertionError: the two ranks differ", True),
        (SILENT, "error", OWN_BUG, False),
        (RAISING, "error", "TypeError: unhashable type: 'list'", True),
        (RAISING, "error", OWN_BUG, False),
    ],
)
def test_a_bug_in_the_fault_itself_is_no_catch(fault, status, reason, is_caught):
    assert declared_faults()[fault].is_shown_by(status, reason) == is_caught


def test_the_manual_gives_the_size_of_each_blind_set():
    sizes = Counter(fault.blind_set for fault in declared_faults().values() if fault.blind_set)
    rows = re.findall(
        r"^\| `blind_set=(\d)`.*?\| \d+ of (\d+) \|", (ROOT / "docs/development/measurements.md").read_text(), re.M
    )
    assert {int(number): int(size) for number, size in rows} == sizes
