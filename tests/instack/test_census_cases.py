"""The census's checks on a real torch, with injected faults."""

import pytest

from tests.support import ROOT, run

pytestmark = pytest.mark.stacks


def test_a_quick_run_names_each_wrong_call_and_passes_the_rest():
    fault = f"--inject={ROOT}/tests/scripts/census_faults.py:narrow_faults"
    selection = "census-reductions or census-pointwise"
    outcome = run("--stack=torch1.13-k2", fault, "--depth=quick", "--target=cpu", "-k", selection)
    reasons = {failure["case"].partition("census-")[2].rstrip("]"): failure["reason"] for failure in outcome.failures}
    expected = {
        "reductions-summing": "x.cumsum(dim=dim) is wrong in its output",
        "reductions-orders": "largest=False",
        "pointwise-activations": "in bf16",
        "pointwise-functions": "torch.log1p(x) is wrong in its gradient of x",
    }
    assert set(reasons) == set(expected)
    assert all(text in reasons[group] for group, text in expected.items()), reasons


def test_a_standard_run_sees_a_fault_that_needs_a_large_input():
    fault = f"--inject={ROOT}/tests/scripts/census_faults.py:narrow_faults"
    outcome = run("--stack=torch1.13-k2", fault, "--depth=standard", "--target=cpu", "-k", "census-reductions-softmax")
    (failure,) = outcome.failures
    assert "torch.logsumexp(" in failure["reason"]


def test_a_sigmoid_passes_with_a_seed_that_draws_nothing_near_zero():
    selection = ("--target=cpu", "-k", "census-pointwise-activations")
    assert run("--stack=torch1.13-k2", "--depth=quick", "--seed=25", *selection).code == 0
