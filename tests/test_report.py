import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.errors import BadInput
from harness.records.journal import Journal
from harness.records.result import Result
from harness.records.signature import Failure
from harness.records.stack import Header
from harness.running.exit_code import exit_code
from tests.support import ROOT, harness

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
    run = journal(*statuses, **options).read()
    assert (run.verdict, exit_code([run])[0]) == (verdict, code)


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
    outcome = harness("report", "out")
    page, markdown = Path("out/index.html").read_text(), Path("out/report.md").read_text()
    assert "<script>" not in page
    assert r"| \<script\>alert(1)\</script\> \| \[link\](x) \`code\`" in markdown
    assert "[bold]\\x1b[2J" in outcome.out
    assert not any("\x1b" in text for text in (page, markdown, outcome.out))
    assert ElementTree.parse("out/junit.xml").find(".//failure").get("message").startswith("<script>")
    assert json.loads(Path("out/report.json").read_text())["stacks"][0]["name"] == HOSTILE


def test_an_injected_fault_is_labelled_in_every_output():
    journal("mismatch", injected="faults.py:wrong")
    outputs = [harness("report", "out").out, *(path.read_text() for path in Path("out").glob("*.*"))]
    assert ["injected" in text for text in outputs] == [True] * 5


def test_junit_counts():
    journal("pass", "mismatch", "not-run")
    harness("report", "out")
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]


def test_the_committed_report_is_made_from_the_committed_results():
    assert harness("report", ROOT / "reports", "--out=again").code == 0
    for name in ("report.json", "report.md", "junit.xml", "index.html"):
        assert Path("again", name).read_text() == (ROOT / "reports" / name).read_text()
