"""Real torch, Numba and k2, installed by the harness itself into its usual cache."""

import json
import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from uv import find_uv_bin

from harness.common.formats.example import Example
from tests.failures import python_of
from tests.support import ROOT, call, harness, run, shared, write

pytestmark = pytest.mark.stacks

K2 = "--stack=torch1.13-k2"
FAULTS = ROOT / "benchmarks/scorecard/faults"


def passed(stack):
    return {result["stage"] for result in stack["results"] if result["status"] == "pass"}


def test_a_k2_stack_through_nox():
    nox = [sys.executable, "-m", "nox", "-f", ROOT / "noxfile.py"]
    matrix = write("m.toml", 'extend = true\n[stacks.absent]\npackages = ["pytest==0.0.404"]').resolve()
    env = {"HARNESS_MATRIX": str(matrix)}
    listing = call(*nox, "-l", env=env).out
    assert all(f"{mark} " in listing for mark in ("* default", "- torch1.12-k2", "- torch1.13-k2", "- torch2.13"))

    out = Path("out").resolve()
    assert call(*nox, "-s", "absent", "torch1.13-k2", "--", "--depth=quick", f"--out={out}", env=env).code == 1
    stacks = {stack["name"]: stack for stack in json.loads((out / "report.json").read_text())["stacks"]}
    verdicts = {name: stack["verdict"] for name, stack in stacks.items()}
    assert verdicts == {"absent": "not-run", "torch1.13-k2": "caveats"}
    k2 = stacks["torch1.13-k2"]
    assert k2["versions"].items() >= {"torch": "1.13.1+cu117", "cuda": "11.7", "k2": "1.23.4"}.items()
    assert {"specaugment", "k2-hlg-decode", "k2-fast-beam-search", "k2-nbest", "k2-top-sort", "chain"} <= passed(k2)


@pytest.mark.slow
def test_the_in_stack_side_on_python_37():
    outcome = run("--stack=python=3.7,torch=1.12.1,numba=0.56.0,k2=1.23.2", "--depth=quick")
    assert (outcome.code, outcome.stack["versions"]["python"][:4]) == (0, "3.7.")
    assert {"specaugment", "k2-nbest", "chain"} <= passed(outcome.stack)


def test_a_k2_that_cannot_import_is_broken_and_the_rest_runs_on_the_oldest_torch():
    outcome = run("--stack=python=3.8,torch=1.7.1,k2=1.15.1", "--depth=quick", "--target=cpu")
    assert (outcome.code, outcome.stack["verdict"]) == (1, "broken")
    assert [failure["case"] for failure in outcome.failures] == ["import k2"]
    assert "ImportError" in outcome.stack["reason"]
    assert {"features", "encoder", "ctc-loss", "backward", "chain"} <= passed(outcome.stack)


def test_plain_pytest_with_nothing_of_ours_installed():
    python = python_of("python=3.10,torch=1.13.1,numba=0.56.4,pytest-xdist=latest")
    out = Path("out").resolve()
    assert call(python, "-m", "pytest", "cases", "-n2", "--depth=quick", f"--results={out}", cwd=ROOT).code == 0
    stack = harness("report", out, "--json").stack
    assert (stack["verdict"], stack["versions"]["numba"]) == ("caveats", "0.56.4")
    assert "k2-nbest" in stack["stages_not_run"]


@pytest.mark.parametrize(
    ("fault", "status", "stage"),
    [
        ("losses.py:ctc_loss_slightly_high", "mismatch", "ctc-loss"),
        ("lattices.py:lattice_arc_with_a_wrong_word", "mismatch", "k2-hlg-decode"),
        ("lattices.py:random_paths_aborts", "crash", "k2-nbest"),
        ("lattices.py:random_paths_hangs", "timeout", "k2-nbest"),
    ],
)
def test_an_injected_fault_is_pinned_to_its_stage(fault, status, stage):
    stages = "test_stage and (ctc-loss or k2-hlg-decode or k2-nbest or k2-rnnt) and not cudnn"
    outcome = run(K2, f"--inject={FAULTS / fault}", "--target=cpu", "--timeout=20", "-k", stages)
    assert [(failure["status"], failure["stage"]) for failure in outcome.failures] == [(status, stage)]
    assert (outcome.code, outcome.stack["verdict"]) == (1, "broken")
    assert "injected fault" in outcome.err


def test_the_chain_names_its_failing_stage():
    outcome = run(K2, f"--inject={FAULTS}/losses.py:ctc_loss_slightly_high", "--target=cpu", "-k", "test_chain")
    (failure,) = outcome.failures
    assert (failure["stage"], failure["step"], failure["signature"]["kind"]) == ("chain", "ctc-loss", "ctc-loss")


def test_the_documented_case_of_ones_own():
    source = (ROOT / "docs/own-tests.md").read_text().split("```python\n")[-1].partition("```")[0]
    write("mine/test_mine.py", source)
    outcome = run(K2, "--cases=mine", "-k", "test_mine")
    assert (outcome.code, outcome.stack["targets_covered"][0]) == (0, "cpu")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source):
    uv = find_uv_bin()
    shutil.copytree(ROOT, "copy", ignore=shutil.ignore_patterns(".*", "harness-out", "__pycache__"))
    if source == "wheel":
        assert call(uv, "build", "copy", "--out-dir=dist").code == 0
        (requirement,) = Path("dist").glob("*.whl")
    else:
        for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m."]):
            assert call("git", *arguments, cwd="copy").code == 0
        requirement = f"git+{Path('copy').resolve().as_uri()}"
    assert call(uv, "venv", "--python", sys.executable, "tool").code == 0
    assert call(uv, "pip", "install", "--python=tool", requirement).code == 0
    shutil.rmtree("copy")
    site = next(Path("tool").glob("lib/*/site-packages"))
    assert not {"cases", "fixtures"} & {path.name for path in site.iterdir()}

    selection = ["-k", "k2-hlg-decode or k2-top-sort", "--depth=quick", "--target=cpu", "--json"]
    outcome = call("tool/bin/harness", "run", f"--stack={python_of('torch1.13-k2')}", *selection)
    assert (outcome.code, passed(outcome.stack)) == (0, {"k2-hlg-decode", "k2-top-sort"})


def run_in_stack(name, *arguments, env=None):
    write("mine/test_mine.py", (ROOT / "tests/scripts" / name).read_text())
    return run("--cases=mine", "-k", "test_mine", *arguments, env=env)


def test_published_vectors_agree_with_the_pipeline():
    shared("outside/vectors/ctc_loss.json")
    vectors = {"VECTORS": str(ROOT.parent / "shared/outside/vectors")}
    outcome = run_in_stack("published_vectors.py", K2, "--target=cpu", "--target=cudasim", env=vectors)
    assert [result["status"] for result in outcome.stack["results"]] == ["pass"] * 13


def test_the_newest_torch_on_the_fake_device_and_in_half_precision():
    targets = [f"--target={name}" for name in ("fake-device", "cpu+bf16", "cpu+fp16")]
    outcome = run("--stack=torch2.13", "--depth=quick", *targets)
    assert outcome.code == 0
    assert {"features", "bilstm-encoder", "backward", "grad-scaler", "modified-beam-search"} <= passed(outcome.stack)


def test_the_fake_device_refuses_misplaced_work():
    results = run_in_stack("placement.py", "--stack=torch2.13", "--target=fake-device").stack["results"]
    assert [result["status"] for result in results] == ["pass", *["error"] * 4]
    for result, words in zip(results[1:], ["same device", "numpy", "is on cpu", "nothing ran there"], strict=True):
        assert words in result["reason"]


def test_ddp_and_lightning():
    outcome = run(K2, "--target=cpu", "-k", "ddp or lightning")
    assert (outcome.code, passed(outcome.stack)) == (0, {"ddp", "lightning"})


def test_a_failing_example_is_shrunk_saved_and_replayed():
    fault = f"--inject={FAULTS}/losses.py:ctc_of_an_empty_target_is_zero"
    (failure,) = run(K2, fault, "--target=cpu", "--case=test_properties.py::test_property[ctc-loss-referee]").failures
    (saved,) = Path("harness-out/failures").iterdir()
    assert saved.name in failure["reason"]
    inputs = Example.load(saved).inputs
    assert (inputs["logits"].shape, inputs["target_lengths"].tolist()) == ((1, 1, 2), [0])

    replay = [K2, "--inputs=harness-out/failures", "--target=cpu", "-k", "test_example"]
    assert [again["signature"] for again in run(*replay, fault).failures] == [failure["signature"]]
    assert run(*replay).code == 0


def test_a_ladder_reports_the_exact_size():
    fault = write(
        "fault.py",
        """
        def from_300_states():
            import k2
            real = k2.arc_sort
            k2.arc_sort = lambda fsas: fsas if fsas.arcs.tot_size(1) >= 300 else real(fsas)
        """,
    )
    outcome = run(K2, f"--inject={fault}:from_300_states", "--target=cpu", "-k", "test_ladder and arc-sort-states")
    assert outcome.failures[0]["reason"].startswith("first fails at states 300: cpu is wrong in sorted")


def test_dropped_speech_and_a_pure_tone_raise_no_false_alarm():
    Path("audio").mkdir()
    shutil.copy(ROOT / "fixtures/audio/cards-002.wav", "audio")
    with wave.open("audio/tone.wav", "wb") as tone:
        tone.setparams((1, 2, 16000, 0, "NONE", ""))
        tone.writeframes((30000 * np.sin(np.arange(16000) * 0.17)).astype("<i2").tobytes())
    results = run(K2, "--inputs=audio", "--target=cpu", "-k", "test_audio and features").stack["results"]
    assert [result["errors"]["used"] < 0.3 for result in results] == [True, True]


def test_a_first_stage_that_cannot_run_does_not_end_the_chain():
    fault = write(
        "fault.py",
        """
        def no_features_and_a_wrong_encoder():
            import torch
            def stft(*args, **kwargs):
                raise RuntimeError("CUDA out of memory")
            torch.stft, torch.fft.rfft, torch.nn.functional.glu = stft, stft, lambda x, dim: x.chunk(2, dim)[0]
        """,
    )
    outcome = run(K2, f"--inject={fault}:no_features_and_a_wrong_encoder", "--target=cpu", "-k", "test_chain")
    assert [(failure["status"], failure["step"]) for failure in outcome.failures] == [("mismatch", "encoder")]
