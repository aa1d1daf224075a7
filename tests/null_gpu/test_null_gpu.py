"""The null GPU itself, and its command."""

import json
import sys

import pytest

from harness.common.system.hardware import STAND_IN_NOTICE, Gpu, Machine
from tests.failures import SCRIPTS, python_of
from tests.null_gpu import STACK, null_gpu
from tests.support import ROOT, call


def test_the_harness_sees_the_visible_gpus_and_knows_them_for_stand_ins():
    asking = (
        "import json; from harness.common.system import hardware; print(json.dumps(hardware.this_machine().to_json()))"
    )
    env = {**null_gpu(3, capability="9.0"), "CUDA_VISIBLE_DEVICES": "2,0,7,1"}
    machine = Machine.from_json(json.loads(call(sys.executable, "-c", asking, env=env, cwd=ROOT).out))
    assert (machine.gpus, machine.has_stand_in_gpu) == ((Gpu("Null GPU (stand-in)", "9.0"),) * 2, True)
    assert not Machine("Linux", "a CPU", (Gpu("NVIDIA H100 80GB HBM3", "9.0"),)).has_stand_in_gpu


@pytest.mark.stacks
def test_a_script_runs_as_on_a_gpu_and_cannot_pass_by_swallowing_a_refusal():
    null_gpu()  # skips where it cannot be built
    command = "-m", "tests.null_gpu", "--gpus=2", "--capability=8.6", "--"
    outcome = call(sys.executable, *command, python_of(STACK), SCRIPTS / "null_gpu_checks.py", cwd=ROOT)
    assert (outcome.code, outcome.out) == (125, "as on a GPU\n")
    assert STAND_IN_NOTICE in outcome.err
    assert "the stand-in GPU cannot compute cuDNN's RNNs" in outcome.err
