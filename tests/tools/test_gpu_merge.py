"""Merging an archive of GPU checks. The archives here are made up, and go only into scratch folders."""

import json
import sys
import zipfile
from pathlib import Path

import pytest

from harness.common.records.journal import Journal
from harness.common.records.result import Result
from harness.common.records.stack import Header
from harness.instack.pipeline import recorded
from tests.support import ROOT, call

GPU = {"name": "Made-up <GPU>", "capability": "9.0"}
LSTM = recorded.budgets("fp32", "lstm-predictor")


def make_archive(used=None, *, failed=None, gpu=GPU, version=1):
    """``used`` is the share of each output's budget, by output of the fp32 LSTM."""
    machine = {"system": "Linux x86_64", "cpu": "made up", "gpus": [gpu], "driver": "580.1", "driver_error": None}
    checks = [{"name": "errors in fp32", "status": "pass", "detail": "a | b in /home/someone/checkout/x.py"}]
    summary = {"format": version, "machine": machine, "versions": {"torch": "2.11.0"}, "date": "", "checks": checks}
    shares = {**dict.fromkeys(LSTM, 0.01), **(used or {})}
    errors = {name: {"mean": shares[name] * one.mean, "worst": shares[name] * one.worst} for name, one in LSTM.items()}
    with zipfile.ZipFile("checks.zip", "w") as archive:
        archive.writestr("errors/part.json", json.dumps(summary))
        section = {"seeds": 20, "errors": {"lstm-predictor": errors}, "failed": failed or {}}
        archive.writestr("errors/fp32.json", json.dumps(section))
    return machine


def add_results(machine, **header):
    journal = Journal(Path("results.jsonl"))
    journal.begin(Header("current", ["pytest", "/home/someone/checkout/cases"], machine, "standard", 0, **header))
    result = Result("test_pipeline.py::test_stage[heads]", "cuda:0", "heads", status="pass")
    journal.add_plan([result])
    journal.add_result(result)
    journal.end()
    with zipfile.ZipFile("checks.zip", "a") as archive:
        archive.write(journal.path, "cases/standard/results/current.jsonl")


def merge(*arguments):
    outcome = call(sys.executable, "-m", "tools.gpu.merge", "checks.zip", *arguments, env={"PYTHONPATH": str(ROOT)})
    assert "Traceback" not in outcome.err
    return outcome


def lstm_budgets(file="merged/gpu_budgets.json"):
    return json.loads(Path(file).read_text()).get("fp32", {}).get("lstm-predictor", {})


def test_a_healthy_gpu_gets_the_margin_that_the_cpu_has(monkeypatch):
    make_archive({"grads": 3.9})
    assert merge("--into=merged").code == 0
    assert lstm_budgets()["grads"]["worst"] == pytest.approx(8 * 3.9 * LSTM["grads"].worst, rel=0.05)
    assert lstm_budgets().get("stepwise") == lstm_budgets(recorded.GPU_BUDGETS).get("stepwise")

    monkeypatch.setattr(recorded, "GPU_BUDGETS", Path("merged/gpu_budgets.json").resolve())
    assert recorded.budgets("fp32", "lstm-predictor", "cuda:1")["grads"].worst == lstm_budgets()["grads"]["worst"]
    assert recorded.budgets("fp32", "lstm-predictor", "cpu") == LSTM

    (page,) = Path("merged/gpu").iterdir()
    assert "| lstm-predictor | 3.90 |" in page.read_text()
    assert not any(text in page.read_text() for text in ("<GPU>", "a | b", "someone"))


@pytest.mark.parametrize(
    ("used", "failed", "code"),
    [({"grads": 3.9, "predicted": 5.1}, None, 1), ({"grads": 3.9}, {"lstm-predictor": "it crashed"}, 0)],
)
def test_a_faulty_gpu_widens_no_budget(used, failed, code):
    make_archive(used, failed=failed)
    assert merge("--into=merged").code == code
    assert lstm_budgets() == lstm_budgets(recorded.GPU_BUDGETS)


def test_results_join_the_report_under_their_stacks_name():
    add_results(make_archive())
    assert merge("--into=merged").code == 0
    (stack,) = json.loads(Path("merged/report.json").read_text())["stacks"]
    assert (stack["name"], stack["ran_on_gpu"], len(stack["results"])) == ("torch2.11", True, 1)
    assert "someone" not in next(Path("merged/results").glob("*.jsonl")).read_text()

    add_results(make_archive(), injected="fault.py:wrong")
    assert (merge("--into=other").code, Path("other").exists()) == (2, False)


def test_a_stand_in_never_reaches_the_committed_report():
    make_archive(gpu={**GPU, "name": "Null GPU (stand-in)"})
    refused = merge()
    assert (refused.code, "stand-in" in refused.err) == (2, True)
    assert merge("--into=merged").code == 0
    assert "stand-in" in next(Path("merged/gpu").iterdir()).read_text().split("\n\n")[1]


def test_what_is_no_archive_is_refused_by_its_cause():
    assert "No such file or directory: 'checks.zip'" in merge("--into=merged").err
    make_archive(version=2)
    assert "upgrade the harness" in merge("--into=merged").err
    zipfile.ZipFile("checks.zip", "w").close()
    assert "tools.gpu.collect" in merge("--into=merged").err
    assert not Path("merged").exists()
