"""What the scorecard counts as a catch."""

import pytest

from benchmarks.scorecard.registry import declared_faults

SILENT, RAISING = "losses.py:ctc_of_an_empty_target_is_zero", "founding.py:dispatcher_refuses_a_launch_shape"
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
