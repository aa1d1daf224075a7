import json
import math
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from harness.common.compare.budget import Budget
from harness.common.compare.tensors import compare_arrays
from harness.common.errors import BadInput
from harness.common.known.catalogue import Issue, Range, catalogue
from harness.common.records.journal import Journal, read_runs
from harness.common.records.result import Result
from harness.common.records.signature import Failure
from harness.common.records.stack import Header
from harness.report.files import read_overview
from harness.report.known import IssueEvidence, Measurement
from harness.report.reading import read_folders
from harness.report.rendering import as_markdown
from harness.report.summary import Summary
from harness.runner.exit_code import exit_code
from tests.made_up import NULL_GPU, check, probe, stack, suite
from tests.support import HARNESS, HERE, ROOT, harness, run, run_own_cases, wait_until, write
from tools import publish_report
from tools.measured_ranges import renewed, renewed_records

HOSTILE = "<script>alert(1)</script> | [link](x) `code` [bold]\x1b[2J\x00\udc80"


def journal(*statuses, name="stack", ended=True, unfinished=0, injected=None):
    saved = Journal.of(Path("out"), name, {})
    saved.begin(Header(name, ["harness", "run", f"--stack={name}"], {}, "quick", 0, injected=injected))
    cases = [Result(f"case{number}", "cpu", "stage") for number in range(len(statuses) + unfinished)]
    saved.add_plan(cases)
    for case, status in zip(cases, statuses, strict=False):
        failed = status == "mismatch"
        saved.add_result(case.failing(Failure.mismatch("stage", "x", HOSTILE)) if failed else case.with_(status=status))
    if ended:
        saved.end()
    return saved


@pytest.mark.parametrize(
    ("statuses", "options", "verdict", "code"),
    [
        (["pass", "not-run", "not-affected"], {}, "works", 0),
        (["pass", "affected"], {}, "caveats", 0),
        (["pass", "affected", "mismatch"], {}, "broken", 1),
        (["pass", "flaky"], {}, "broken", 1),
        (["not-run"], {}, "not-run", 125),
        ([], {}, "not-run", 125),
        (["pass"], {"unfinished": 1}, "not-run", 1),
        (["pass"], {"ended": False}, "not-run", 1),
    ],
)
def test_verdicts_and_exit_codes(statuses, options, verdict, code):
    saved = journal(*statuses, **options).read()
    assert (saved.verdict, exit_code([saved])[0]) == (verdict, code)


def test_strict_fails_an_affected_probe():
    assert exit_code([journal("pass", "affected").read()], strict=True)[0] == 1


def test_a_torn_last_line_is_dropped_but_damage_elsewhere_is_not():
    saved = journal("pass", "pass", ended=False)
    saved.path.write_bytes(saved.path.read_bytes()[:-9])
    assert [result.status for result in saved.read().results] == ["pass", "not-run"]
    saved.path.write_bytes(saved.path.read_bytes() + b"\n")
    with pytest.raises(BadInput, match="line 4"):
        saved.read()


def test_a_newer_format_is_refused():
    saved = journal("pass")
    saved.path.write_text(saved.path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(BadInput, match="upgrade the harness"):
        saved.read()


def test_names_that_spell_alike_get_files_of_their_own():
    assert journal(name="torch+cpu").path != journal(name="torch-cpu").path
    assert journal(name="../../up").path.parent == Path("out/results")


def test_users_text_stays_text():
    journal("mismatch", name=HOSTILE)
    baseline = Journal(Path("before/a.jsonl"))
    baseline.begin(Header(HOSTILE, [], {}, "quick", 0))
    baseline.add_result(Result(HOSTILE, "cpu", HOSTILE, status="pass"))
    outcome = harness("report", "out", "--baseline=before")
    page, markdown = Path("out/index.html").read_text(), Path("out/report.md").read_text()
    assert "<script>" not in page
    assert r"| \<script\>alert(1)\</script\> \| \[link\](x) \`code\`" in markdown
    prose = "".join(markdown.split("```")[::2])
    assert not re.search(r"(?<!\\)(<script|\[link|`code)", prose)
    assert "[bold]\\x1b[2J" in outcome.out
    assert not any("\x1b" in text for text in (page, markdown, outcome.out))
    assert ElementTree.parse("out/junit.xml").find(".//failure").get("message").startswith("<script>")
    assert json.loads(Path("out/report.json").read_text())["stacks"][0]["name"] == HOSTILE


def test_an_injected_fault_is_labelled_in_every_output():
    journal("mismatch", injected="faults.py:wrong")
    outputs = [harness("report", "out").out, *(path.read_text() for path in Path("out").glob("*.*"))]
    assert ["injected" in text for text in outputs] == [True] * 5


def test_the_terminal_ends_with_the_verdict_and_lists_passes_only_when_asked():
    stack("s", check("a", "pass", stage="sound"), check("b", "mismatch", stage="faulty", why="off by one"), out="out")
    brief, full = harness("report", "out").out, harness("report", "out", "-v").out
    assert brief.index("rerun:") < brief.index("Checks: 1 mismatch, 1 pass") < brief.index("s: broken for faulty alone")
    assert [bool(re.search(f"^{stage} ", brief, re.M)) for stage in ("sound", "faulty")] == [False, True]
    assert re.search("^sound +pass", full, re.M)


def test_junit_counts():
    journal("pass", "mismatch", "not-run")
    harness("report", "out")
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]


@pytest.mark.parametrize(
    ("sound", "damaged", "field"),
    [
        ('"machine": {}', '"machine": {"gpus": ["A100"]}', "machine"),
        ('"quick"', '"fast"', "depth"),
        ('"cpu"', '"cuda:x"', "target"),
        ('"status"', '"seconds": "1", "status"', "result"),
    ],
)
def test_malformed_results_are_refused(sound, damaged, field):
    saved = journal("pass")
    saved.path.write_text(saved.path.read_text().replace(sound, damaged))
    with pytest.raises(BadInput, match=f"malformed {field}"):
        read_folders([Path("out")])


def test_a_mismatch_records_its_place_and_neighbours():
    source = """
        import numpy as np
        from harness.testing import Budget

        def ramp(place):
            values = np.arange(1000.0).reshape(10, 100)
            values[7, 3] += 50
            return {"y": values}

        def test_it(target):
            target.check(ramp, {}, expected={"y": np.arange(1000.0).reshape(10, 100)}, budget=Budget(1e-3, 1e-4))
    """
    (failure,) = run_own_cases(source, "--target=cpu").failures
    found = failure["mismatch"]
    assert [found[key] for key in ("output", "shape", "index", "wrong")] == ["y", [10, 100], [7, 3], 1]
    assert [found[side][703 - found["start"]] for side in ("got", "want")] == [753, 703]
    assert (found["worst"], np.flatnonzero(found["profile"]).tolist()) == ([0.0391, 1e-4], [42])


@pytest.mark.parametrize(
    ("got", "want", "kept"),
    [(np.nan, 1.0, ["nan"]), (2.0, 1.0, [2]), ([1, 2], [1, 3], [1, 2]), ([True], [False], [1]), (["a"], ["b"], None)],
)
def test_any_arrays_values_are_kept_as_strict_json(got, want, kept):
    detail = compare_arrays(np.array(got), np.array(want), Budget(1e-6, 1e-6)).detail
    assert json.loads(json.dumps(detail, allow_nan=False)).get("got") == kept


def test_another_failure_drops_the_figures_of_a_mismatch():
    result = Result("case", "cpu", "stage", mismatch={"output": "y"})
    assert result.failing(Failure.mismatch("stage", "y", "wrong")).mismatch
    assert not result.failing(Failure.of_exception(ValueError("later"))).mismatch


def test_the_committed_report_is_made_from_the_committed_results():
    assert harness("report", ROOT / "reports", "--out=again").code == 0
    overview, committed = read_overview([ROOT / "reports"], (), None), (ROOT / "reports/report.md").read_text()
    assert as_markdown(overview, limit=math.inf) == committed
    assert "more. `harness report`" not in committed
    readme = (ROOT / "README.md").read_text()
    assert publish_report.with_main_table(readme, overview) == readme
    assert "| torch | Verdict |" in readme
    assert [path.name for path, text in renewed_records(overview).items() if path.read_text() != text] == []
    # What fits a comment on GitHub still has every stack, every framework and every table.
    rows = [f"| {stack.title} |" for stack in overview.stacks] + [f"## {grid.title}" for grid in overview.other_tables]
    rows += [f"| {tested.framework.title} {tested.release} |" for tested in overview.frameworks]
    comment = Path("again/report.md").read_text()
    assert ([row for row in rows if row not in comment], len(comment.encode()) <= 65_000) == ([], True)


def test_a_records_measured_ranges_follow_its_probe_and_keep_the_ends_that_a_search_found():
    record = 'affected = [{ measured = ["torch>=2.1.0"] }]\ngood = [\n  { reported = ["torch<2"] },\n]\ncause = "c"\n'
    sides = (Range("measured", ("torch>=2.1.0",)),), (Range("reported", ("torch<2",)),)
    answers = {"2.0.1": "not-affected", "2.2.2": "affected", "2.3.1": "not-affected", "2.4.1": "not-affected"}
    measurements = [Measurement("", status, "", {}, version) for version, status in answers.items()]
    evidence = IssueEvidence(Issue("id", "", "", "", "", (), *sides), measurements)
    assert renewed(record, evidence, "2.4.1").splitlines() == [
        'affected = [{ measured = ["torch>=2.1.0,<=2.2.2"] }]',
        'good = [{ measured = ["torch==2.0.1"] }, { measured = ["torch>=2.3.1"] }, { reported = ["torch<2"] }]',
        'cause = "c"',
    ]


def test_the_committed_results_name_no_folder_of_the_machine_that_made_them():
    for journal in (ROOT / "reports").glob("*/*.json*"):
        assert journal.parent.name != "tables" or "://" not in journal.read_text()
        assert re.findall(r"(?<![\w.])/(?:root|home|tmp|work|opt)/\S+", journal.read_text()) == []


def test_every_form_names_the_tests_that_differ():
    alike = {"same": "pass", "broken": "wrong"}
    suite("old", {**alike, "fails": "pass", "changes": "one way", "skips": "pass", "goes": "pass"}, out="out")
    suite("new", {**alike, "fails": "no such name", "changes": "another way", "skips": "not-run"}, out="out")
    outcome = harness("report", "out", "--json")
    names = [f"test_it.py::{name}" for name in ("fails", "changes", "skips", "goes")]
    assert [difference["case"] for difference in outcome.json["differences"]] == names
    assert "test_it.py::fails\n    error in new: no such name\n    pass in old" in outcome.err
    assert "new: broken for your command, with failures in 3 of 5 tests" in outcome.err
    markdown = Path("out/report.md").read_text()
    assert r"| test\_it.py::fails | **error** in new (no such name); **pass** in old |" in markdown
    assert "--case=test_it.py::fails -- pytest" in markdown
    assert "in command" not in markdown  # its tests speak for it
    failed = ElementTree.parse("out/junit.xml").find(".//testcase[@name='test_it.py::fails on cpu']/error")
    assert "--case=test_it.py::fails -- pytest" in failed.text


def test_a_stand_in_gpu_is_labelled_in_every_output_and_is_no_evidence():
    on_gpu = check("a", target="cuda:0"), probe("cuda-masked-write", "not-affected", target="cuda:0")
    stack("s", check("a"), *on_gpu, gpu=NULL_GPU, out="out")
    outcome = harness("report", "out", "--json")
    for text in (outcome.err, *(path.read_text() for path in Path("out").glob("*.*"))):
        assert "s (stand-in GPU)" in text
        assert "no evidence about any GPU" in text
        assert "Nothing ran on a GPU" in text
    assert "a on cuda:0 (stand-in)" in Path("out/junit.xml").read_text()
    assert (outcome.json["recommended"], outcome.json["known"], outcome.stack["ran_on_gpu"]) == ([], [], False)
    assert [result["stand_in"] for result in outcome.stack["results"]] == [False, True, True]


@pytest.mark.parametrize("options", [{"gpu": NULL_GPU}, {"injected": "faults.py:wrong"}])
def test_only_real_results_are_published(options, monkeypatch):
    stack("s", check("a"), out="reports", **options)
    for name in ("REPORTS", "FILE", "PICTURE"):
        monkeypatch.setattr(publish_report, name, Path(name.lower()))
    with pytest.raises(BadInput, match="only real results are published"):
        publish_report.publish()
    assert [path.name for path in Path().glob("**/*.*")] == ["000.jsonl"]
    assert not any(Summary(stored).label for stored in read_runs(ROOT / "reports"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_leaves_no_earlier_green_report(number):
    write("job.py", "import os, time\nif os.path.exists('hang'):\n    open('began', 'w')\n    time.sleep(100)")
    arguments = [HERE, "--", "python", "job.py"]
    assert run(*arguments).code == 0
    write("hang", "")
    with subprocess.Popen([*HARNESS, "run", *arguments]) as controller:
        wait_until(Path("began").exists)
        controller.send_signal(number)
    if number == signal.SIGKILL:
        assert list(Path("harness-out").glob("*.*")) == []
    else:
        assert "works" not in Path("harness-out/report.md").read_text()
        assert ElementTree.parse("harness-out/junit.xml").find(".//error") is not None


def test_earlier_passes_do_not_speak_for_a_stack_that_a_failed_run_never_reached():
    assert run(HERE, "--", "python", "-c", "pass").code == 0
    assert run(HERE, "--", "python", "mistyped.py").code == 2
    (stopped,) = json.loads(Path("harness-out/report.json").read_text())["stacks"]
    assert (stopped["verdict"], "these results are older" in stopped["reason"]) == ("not-run", True)
    assert ElementTree.parse("harness-out/junit.xml").find(".//error") is not None
    assert harness("report", "harness-out", "--json").stack["verdict"] == "works"


def test_no_range_of_the_catalogue_ends_at_a_build_number_of_conda():
    """``torch>=2.1.2.post104`` would leave out PyPI's 2.1.2."""
    spans = [span for issue in catalogue().values() for span in (*issue.affected, *issue.good)]
    assert [part for span in spans for part in span.when if re.search(r"\.post\d{3}", part)] == []
