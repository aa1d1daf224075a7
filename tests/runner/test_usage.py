"""Time and memory as results."""

import sys

import pytest

from tests.null_gpu import STACK, null_gpu
from tests.support import HERE, harness, run, run_own_cases, write

MIB = 2**20
CASES = """
    import time
    import numpy as np

    cache = []

    def work(on, mebibytes):
        return float(np.ones(mebibytes * 2**17).sum())

    def in_small_pieces(on):
        return len([np.ones(2**12) for _ in range(3200)])

    def fill_a_cache(on):
        cache.append(np.ones(100 * 2**17))

    def slow_only_as_the_reference(on):
        time.sleep(1 if on.precision == "fp64" else 0.1)
        return 1

    def test_large(target):
        target.run(work, {"mebibytes": 200})
        target.run(work, {"mebibytes": 1})

    def test_small(target):
        target.run(work, {"mebibytes": 1})

    def test_pieces(target):
        target.run(in_small_pieces)

    def test_pieces_again(target):
        target.run(in_small_pieces)

    def test_cache(target):
        target.run(fill_a_cache)

    def test_time(target):
        target.check(slow_only_as_the_reference, {}, budget=None)
"""


def test_a_case_records_its_own_peak_and_its_own_time():
    results = run_own_cases(CASES, "--target=cpu").by_name()
    peaks = {name: result.get("host_bytes", 0) / MIB for name, result in results.items()}
    expected = {"test_large": 200, "test_pieces": 100, "test_pieces_again": 100, "test_small": 0, "test_cache": 0}
    assert peaks == pytest.approx({**expected, "test_time": 0}, abs=8)
    assert 0.1 <= results["test_time"]["own_seconds"] <= results["test_time"]["seconds"] - 0.99


def test_a_command_that_takes_more_memory_than_in_the_baseline_is_flagged():
    write("train.py", "import os, subprocess, sys\nsubprocess.run([sys.executable, '-c', os.environ['STEP']])")
    for out, mebibytes in (("before", 100), ("after", 300)):
        run(HERE, f"--out={out}", "--", sys.executable, "train.py", env={"STEP": f"b'x' * {mebibytes * MIB}"})
    outcome = harness("report", "after", "--baseline=before", "--json")
    (growth,) = outcome.json["memory_growth"]
    assert (outcome.code, growth["stage"], growth["place"], growth["against"]) == (0, "command", "host", "the baseline")
    assert growth["after"] - growth["before"] == pytest.approx(200 * MIB, rel=0.05)
    assert harness("report", "before", "--baseline=after", "--json").json["memory_growth"] == []


@pytest.mark.stacks
def test_the_peak_on_the_null_gpu_comes_from_torchs_allocator():
    source = """
        def work(on):
            import torch

            return torch.empty(2**24, device=on.device).numel()

        def test_it(target):
            target.run(work)
    """
    write("mine/test_mine.py", source)
    outcome = run(f"--stack={STACK}", "--cases=mine", "-k", "test_mine", "--target=cuda:0", env=null_gpu(1))
    assert outcome.by_name()["test_it"]["device_bytes"] == 64 * MIB
