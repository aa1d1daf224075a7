"""On a GPU, the checks keep out of catalogued bugs, and know which kernel ran. The null GPU stands in for one."""

import pytest

from tests.null_gpu import STACK, null_gpu
from tests.support import ROOT, run

pytestmark = pytest.mark.stacks


def results(*arguments, fault=None):
    injection = [f"--inject={ROOT}/tests/scripts/gpu_bugs.py:{fault}"] if fault else []
    return run(f"--stack={STACK}", *injection, *arguments, env=null_gpu(2)).stack["results"]


def test_cudnns_bug_with_lengths_on_the_host_is_left_to_its_probe():
    chosen = "(ctc-loss-arguments and referee) or cudnn-ctc-host-lengths"
    found = results("--target=cuda:0", "-k", chosen, fault="cudnn_ctc_reads_host_lengths_on_the_device")
    assert [(result["kind"], result["status"]) for result in found] == [("check", "pass"), ("probe", "affected")]


def test_alignment_runs_with_its_own_gpu_current():
    chosen = "test_stage and torchaudio-alignment"
    (found,) = results("--target=cuda:1+current0", "-k", chosen, fault="forced_align_names_the_current_device")
    assert found["reason"].endswith("launched on cuda:1 for cuda:1")


def test_the_bf16_lstm_does_not_run_in_fp16():
    targets = ["--target=cuda:0+fp16", "--target=cuda:0+bf16"]
    found = results(*targets, "-k", "test_stage and lstm-predictor", fault="lstm_autocasts_to_fp16")
    assert [result["reason"].partition("weights in ")[2] for result in found] == [
        "torch.float32, autocast True",
        "torch.bfloat16, autocast False",
    ]


def test_attention_that_was_not_fused_is_no_pass_of_the_fused_stage():
    on_cpu, on_gpu = results("--target=cpu", "--target=cuda:0+fp16", "-k", "fused-attention")
    assert (on_cpu["status"], on_gpu["status"]) == ("pass", "not-run")
    assert "not in a fused kernel" in on_gpu["reason"]
