"""The report's answer to "which versions work with NeMo?", from made-up results."""

import json
from pathlib import Path

import pytest

from harness.common.records.result import IMPORT, Result
from harness.common.records.signature import Failure, Signature
from tests.made_up import HOSTILE, check, stack, suite
from tests.support import harness

EARLIER = "gives the numbers from before an intended change: NeMo 2.5.0 pads with zeros"


def nemo(name, status="pass", **fields):
    return check(f"nemo-{name}", status, framework="nemo", **fields)


def with_nemo(name, release, *results, out="runs", **options):
    return stack(name, *results, versions={"nemo-toolkit": release}, out=out, **options)


def failed_import(module):
    failure = Failure(Signature("error", "ImportError", "no such name"), "no such name")
    return Result(f"import {module}", "cpu", IMPORT).failing(failure)


def report(*arguments):
    outcome = harness("report", "runs", "--out=out", *arguments)
    return outcome, json.loads(Path("out/report.json").read_text("utf-8"))


def test_each_stack_with_the_framework_gets_a_verdict_from_its_own_stages_and_imports():
    absent = nemo("features", "not-run", why="nemo cannot be imported")
    with_nemo("good", "3.0.0", nemo("features"), nemo("specaugment", "not-run", why="no GPU"))
    with_nemo("wrong", "2.10.0", nemo("features", "mismatch"), nemo("ctc-loss"))
    with_nemo("elsewhere", "2.9.0", check("k2-top-sort", "crash"), nemo("features"), unplanned=[failed_import("k2")])
    with_nemo("import", "2.8.0", check("encoder"), absent, unplanned=[failed_import("nemo.collections.asr")])
    with_nemo("misfit", "2.7.0", check("encoder"), nemo("features", "not-run", why="it does not fit"))
    with_nemo("killed", "2.6.0", nemo("features"), ended=False)
    with_nemo("narrow", "2.5.0", check("encoder"), selection=["-k", "encoder"])
    with_nemo("planted", "2.4.0", nemo("features"), injected="faults.py:one")
    stack("bare", check("encoder"), out="runs")
    suite("command", {"test_one": "pass"}, versions={"nemo-toolkit": "3.0.0"}, out="runs")

    rows = report()[1]["frameworks"]
    assert [(row["release"], row["verdict"], row["limit"], row["reason"]) for row in rows] == [
        ("3.0.0", "works", None, None),
        ("2.10.0", "broken", None, "nemo-features: nemo-features is wrong"),
        ("2.9.0", "works", None, None),
        ("2.8.0", "broken", None, "import nemo.collections.asr: no such name"),
        ("2.7.0", "not-run", None, "it does not fit"),
        ("2.6.0", "not-run", None, "the run was cut short"),
        ("2.4.0", "works", "injected fault", None),
    ]
    assert (rows[0]["stack"], rows[0]["stages_not_run"]) == ("good", ["nemo-specaugment"])
    markdown = Path("out/report.md").read_text("utf-8")
    assert "| NeMo 3.0.0 | **works**. Not run: nemo-specaugment. | python 3.10.0, torch 2.0.0 | good:" in markdown
    assert "| elsewhere: broken | cpu |" in markdown
    assert "| NeMo 2.4.0 | **works (injected fault)** |" in markdown


def test_a_report_with_no_framework_has_no_such_section():
    stack("bare", check("encoder"), out="runs")
    assert report()[1]["frameworks"] == []
    assert all("each framework" not in Path("out", name).read_text("utf-8") for name in ("report.md", "index.html"))


@pytest.mark.parametrize(("earlier", "later", "side"), [("before", "runs", "the baseline"), ("runs", "before", "this")])
def test_an_intended_change_is_named_with_its_release_and_passes_the_gate(earlier, later, side):
    with_nemo("nemo", "2.4.1", nemo("features", change="2.5.0", why=EARLIER), nemo("ctc-loss"), out=earlier)
    with_nemo("nemo", "3.0.0", nemo("features"), nemo("ctc-loss"), out=later)
    outcome, data = report("--baseline=before")
    (warning,) = data["warnings"]
    assert outcome.code == 0
    assert warning.startswith(f"nemo-features in nemo differs from its baseline: {side}")
    assert EARLIER in warning
    is_earlier = earlier == "runs"
    assert data["frameworks"][0]["changes"] == ({"nemo-features": "2.5.0"} if is_earlier else {})
    assert (f"nemo-features {EARLIER}." in data["stacks"][0]["notes"]) == is_earlier


def test_the_page_shows_each_row_and_keeps_text_as_text(visit):
    good = with_nemo("good", "2.4.1", nemo("features", change="2.5.0", why=EARLIER), nemo("rnnt", target="cudasim"))
    rows = visit([good, with_nemo("bad", "3.0.0", nemo("features", "error", why=HOSTILE))]).locator("#frameworks tr")
    _, first, second = rows.all_inner_texts()
    assert all(words in first for words in ("NeMo 3.0.0", "broken", "<img src=x onerror=alert(1)>"))
    assert all(words in second for words in ("NeMo 2.4.1", "works", "change in 2.5.0", "cudasim (stand-in)"))
