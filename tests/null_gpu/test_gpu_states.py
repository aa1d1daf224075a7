"""A GPU that is full, busy, in exclusive mode, held to another precision or poisoned."""

import functools
import shutil
import sys
from pathlib import Path

import pytest

from harness.common.records.journal import read_runs
from harness.common.system.hardware import STAND_IN_NOTICE
from tests.failures import SCRIPTS
from tests.null_gpu import STACK, null_gpu
from tests.support import ROOT, call, harness, run

pytestmark = pytest.mark.stacks


@functools.cache
def python_with_xdist():
    return harness("stacks", "fetch", f"--stack={STACK}", "--with=pytest-xdist", "--json").stack["python"]


def plain_pytest(names, *arguments, env):
    """Run some of ``gpu_cases.py``, and give pytest's outcome and the results in order."""
    shutil.copy(SCRIPTS / "gpu_cases.py", "test_gpu.py")
    cases = [f"test_gpu.py::test_{name}" for name in names.split()]
    options = ["-p", "harness.instack.plugin.hooks", "-c", ROOT / "cases/pytest.ini", "--rootdir=.", "--results=out"]
    env = {**env, "PYTHONPATH": str(ROOT)}
    outcome = call(python_with_xdist(), "-m", "pytest", *cases, *options, *arguments, env=env)
    (found,) = read_runs(Path("out"))
    return outcome, found.results


def statuses(results):
    return " ".join(result.status for result in results)


@pytest.mark.parametrize(
    ("state", "words"), [("full", "out of memory"), ("busy", "busy or unavailable"), ("crowded", "64 MiB free")]
)
def test_a_gpu_that_has_no_room_is_not_run(state, words):
    outcome, (result,) = plain_pytest("precision", "--target=cuda", "--require-gpu", env=null_gpu(state=state))
    assert (outcome.code, result.status, words in result.reason) == (125, "not-run", True)


def test_a_case_that_meets_a_full_gpu_in_pytests_own_process_does_not_end_the_run():
    _, results = plain_pytest("in_this_process precision", "--target=cuda", env=null_gpu(state="full"))
    assert [bool(result.shortage) for result in results] == [True, True]


def test_a_command_is_not_started_on_a_full_gpu():
    outcome = run(f"--stack={STACK}", "--target=cuda", "--", "touch", "started", env=null_gpu(state="full"))
    assert (outcome.code, Path("started").exists()) == (125, False)
    assert "GPU 0 cannot take another process: out of memory" in outcome.stack["results"][0]["reason"]


def test_the_null_gpu_in_exclusive_mode_refuses_a_second_process():
    """Without this, the next test could not fail."""
    opening = "from harness.common.system.hardware import open_context; print(open_context(0), flush=True)"
    twice = f"{opening}; import subprocess, sys; subprocess.run([sys.executable, '-c', {opening!r}])"
    first, second = call(sys.executable, "-c", twice, env=null_gpu(state="exclusive"), cwd=ROOT).out.splitlines()
    assert (first, "busy or unavailable" in second) == ("None", True)


def test_workers_take_turns_on_gpus_in_exclusive_mode():
    targets = "--target=cuda:0", "--target=cuda:1+current0"
    outcome, results = plain_pytest("sharing", *targets, "-n", 4, "--require-gpu", env=null_gpu(2, state="exclusive"))
    assert (outcome.code, statuses(results)) == (0, "pass pass pass pass")
    assert STAND_IN_NOTICE in outcome.out


def test_ranks_that_cannot_join_an_exclusive_gpu_are_not_run():
    _, (result,) = plain_pytest("spawning", "--target=cuda", env=null_gpu(state="exclusive"))
    assert (result.status, result.shortage) == ("not-run", "the GPU is busy")


@pytest.mark.parametrize(
    ("variable", "value", "fp32", "tf32"),
    [
        ("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1", None, None),
        ("NVIDIA_TF32_OVERRIDE", "0", None, "TF32 cannot be turned on, with NVIDIA_TF32_OVERRIDE=0"),
        (
            "NVIDIA_TF32_OVERRIDE",
            "1",
            "TF32 cannot be turned off for matrix products, with NVIDIA_TF32_OVERRIDE=1",
            None,
        ),
    ],
    ids=["nvidias-images", "held-off", "held-on"],
)
def test_a_target_computes_in_its_own_precision_or_is_not_run(variable, value, fp32, tf32):
    _, results = plain_pytest("precision", "--target=cuda", "--target=tf32", env={**null_gpu(), variable: value})
    expected = [("not-run", reason) if reason else ("pass", None) for reason in (fp32, tf32)]
    assert [(result.status, result.reason) for result in results] == expected


def test_a_poisoned_context_costs_one_case_however_that_case_ends():
    _, results = plain_pytest("poison", "--target=cuda:1", env=null_gpu(2))
    assert statuses(results) == "crash pass not-run pass not-run pass"
    assert "device-side assert" in results[0].reason
