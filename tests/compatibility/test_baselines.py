"""Released baselines of ``diff`` and archives of GPU checks open whole, and give the answers that they gave."""

import gzip
import json
import sys
import zipfile
from pathlib import Path

import pytest

from tests.compatibility.examples import last_release, outcome_of
from tests.support import ROOT, call, harness

pytestmark = last_release


def stored_values(folder):
    with gzip.open(f"{folder}/baseline.jsonl.gz") as stream:
        return json.loads(stream.readline())["values"]


def test_a_baseline_keeps_its_files_its_metric_and_what_it_ignores():
    assert outcome_of("diff with a baseline").json["compared"] == stored_values("text-baseline")
    assert harness("report", "harness-out/diff", "--baseline=text-baseline").code == 0
    outputs = {output["name"]: output["equal"] for output in outcome_of("diff of other words").json["outputs"]}
    assert outputs == {"hyps.txt": False, "scores.json": True, "features.npy": True, "loss (.*)": True}


@pytest.mark.stacks
def test_a_baseline_keeps_every_layer():
    assert outcome_of("diff of a model").json["compared"] == stored_values("model-baseline")
    assert outcome_of("diff of another model").json["first"]["module"] == "2"


def test_an_archive_of_gpu_checks_merges_with_every_check_error_and_result():
    merge = [sys.executable, "-m", "tools.gpu.merge", "gpu-checks.zip", "--into=merged"]
    merged = call(*merge, env={"PYTHONPATH": str(ROOT)})
    assert (merged.code in (0, 1), merged.err) == (True, "")  # 1 is for an error that is too large to allow
    (page,) = (path.read_text("utf-8").replace("\\", "") for path in Path("merged/gpu").iterdir())
    with zipfile.ZipFile("gpu-checks.zip") as archive:
        parts = [json.loads(archive.read(name)) for name in archive.namelist() if name.endswith("/part.json")]
        errors = json.loads(archive.read("errors/fp32.json"))["errors"]
        (results,) = (archive.read(name) for name in archive.namelist() if name.startswith("cases/standard/results/"))
    rows = [f"| {check['name']} | {check['status']} |" for part in parts for check in part["checks"]]
    assert errors
    assert [row for row in [*rows, *(f"| {name} | " for name in errors)] if row not in page] == []
    stored = {(line["case"], line["target"]) for line in map(json.loads, results.splitlines()) if "case" in line}
    (stack,) = json.loads(Path("merged/report.json").read_text("utf-8"))["stacks"]
    assert {(result["case"], result["target"]) for result in stack["results"]} >= stored != set()
