"""Collecting the GPU checks and merging them, rehearsed on the null GPU."""

import sys
from pathlib import Path

import pytest

from tests.failures import python_of
from tests.null_gpu import STACK, null_gpu
from tests.support import ROOT, call, write
from tools.golden.on_gpu import joined


def test_with_no_gpu_nothing_is_collected():
    out = Path("out").resolve()
    outcome = call(
        sys.executable, "-m", "tools.gpu.collect", f"--out={out}", cwd=ROOT, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert (outcome.code, "no GPU" in outcome.err, out.exists()) == (125, True, False)


def test_a_folder_of_the_users_is_not_taken_for_a_part():
    own = write("out/cases/test_mine.py", "assert True")
    outcome = call(sys.executable, "-m", "tools.gpu.collect", f"--out={Path.cwd()}/out", cwd=ROOT, env=null_gpu())
    assert (outcome.code, "would be lost" in outcome.err, own.exists()) == (2, True, True)


@pytest.mark.stacks
def test_parts_of_two_calls_make_one_archive_that_says_what_did_not_run():
    out, merged = Path("out").resolve(), Path("merged").resolve()
    collect = [python_of(STACK), "-m", "tools.gpu.collect", f"--out={out}"]
    assert call(*collect, "--part=poison", "--part=histogram", cwd=ROOT, env=null_gpu()).code == 125
    assert call(*collect, "--part=errors", "--minutes=0", cwd=ROOT, env=null_gpu()).code == 125

    assert call(sys.executable, "-m", "tools.gpu.merge", out / "gpu-checks.zip", f"--into={merged}", cwd=ROOT).code == 0
    (page,) = (path.read_text() for path in (merged / "gpu").iterdir())
    assert "no evidence about any GPU" in page
    assert "| one device-side assert costs one case | pass | crash, and then pass |" in page
    assert "| errors in fp16 | not-run | the time ran out |" in page
    assert "| CUB's HistogramEven | not-run |" in page


def test_shards_join_into_the_worst_error_and_the_fewest_seeds():
    def shard(seeds, mean, worst, **failed):
        errors = {"ctc": {"grad": {"mean": mean, "worst": worst}}}
        return {"seeds": seeds, "errors": errors, "failed": failed, "not_run": {}}

    assert joined([shard(20, 1, 9), shard(7, 2, 3, heads="it crashed")]) == shard(7, 2, 9, heads="it crashed")
