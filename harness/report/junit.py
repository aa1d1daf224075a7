"""``junit.xml``: a test suite per stack."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree as xml

from harness.records.result import AFFECTED, Result
from harness.records.target import Target
from harness.records.text import printable
from harness.report.summary import Summary


def as_junit(summaries: Sequence[Summary]) -> str:
    root = xml.Element("testsuites", name="speech stack harness")
    for summary in summaries:
        _add_suite(root, summary)
    xml.indent(root)
    return xml.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add(parent: xml.Element, tag: str, text: str = "", **attributes: object) -> xml.Element:
    element = xml.SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})
    element.text = printable(text) or None
    return element


def _add_suite(root: xml.Element, summary: Summary) -> None:
    run = summary.run
    name = run.header.name + (" (injected fault)" if run.header.injected else "")
    suite = _add(root, "testsuite", name=name, timestamp=run.header.started)
    properties = _add(suite, "properties")
    for key, value in {"verdict": run.verdict, "hardware": summary.hardware, **run.environment.versions}.items():
        _add(properties, "property", name=key, value=value or "")
    if run.obstacle:
        _add(_add(suite, "testcase", classname=name, name="install"), "skipped", message=run.obstacle)
    elif not run.complete:
        _add(_add(suite, "testcase", classname=name, name="run"), "error", message="the run was cut short")
    for result in run.results:
        label = f"{result.case} on {Target.named(result.target).label}"
        case = _add(suite, "testcase", classname=f"{name}.{result.stage}", name=label, time=result.seconds)
        _add_outcome(case, summary, result)
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib.update({key: str(len(suite.findall(path))) for key, path in counts.items()})


def _add_outcome(case: xml.Element, summary: Summary, result: Result) -> None:
    if result.failed:
        tag = "failure" if result.status in ("mismatch", "flaky") else "error"
        _add(case, tag, f"Rerun: {summary.rerun(result)}\n{result.log}", message=result.reason, type=result.status)
    elif result.status == AFFECTED:
        _add(case, "system-out", f"affected by {result.known}: {result.reason}")
    elif not result.ran:
        _add(case, "skipped", message=f"not run: {result.reason}")
