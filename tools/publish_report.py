"""Make a fresh run in ``reports/`` fit to commit, with all that is made from it."""

from __future__ import annotations

import dataclasses
import json
import math
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.browser import chromium
from harness.commands.bundle.scrubbing import scrub
from harness.commands.doctor.measured import FILE
from harness.common.errors import BadInput, NotRun
from harness.common.known.catalogue import catalogue
from harness.common.records.journal import read_runs
from harness.report.files import read_overview, write_overview
from harness.report.overview import Overview
from harness.report.rendering import as_markdown, main_table_as_markdown
from harness.report.summary import Summary
from harness.report.table import FOLDER, Table
from tools import measured_stacks
from tools.measured_ranges import renewed_records
from tools.measured_stacks import REPORTS

PICTURE = REPORTS.parent / "docs" / "report.png"
README = REPORTS.parent / "README.md"
_MAIN_TABLE = re.compile(r"(?<=<!-- main table -->\n).*?(?=<!-- end of main table -->)", re.S)


def _remove_paths(journal: Path) -> None:
    lines = [json.loads(line) for line in journal.read_text("utf-8").splitlines()]
    for line in lines:
        for key in ("optional", "loaded_from"):
            if line.get(key):
                line[key] = {module: text and scrub(text) for module, text in line[key].items()}
        line.update({key: scrub(line[key]) for key in ("log", "reason", "obstacle") if line.get(key)})
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in lines), "utf-8")


def _scrubbed(table: Table) -> Table:
    cells = (dataclasses.replace(cell, reason=cell.reason and scrub(cell.reason)) for cell in table.cells)
    return dataclasses.replace(table, cells=tuple(cells))


def with_main_table(readme: str, overview: Overview) -> str:
    """Put the main table between its two comments in the README."""
    return _MAIN_TABLE.sub(lambda _: main_table_as_markdown(overview), readme)


def _take_picture(page_file: Path) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 760}, color_scheme="light")
        page.goto(page_file.as_uri())
        page.screenshot(path=PICTURE)


def publish() -> None:
    if unfit := [summary.title for summary in map(Summary, read_runs(REPORTS)) if summary.label]:
        raise BadInput(f"only real results are published; take these out of {REPORTS / 'results'}: {'; '.join(unfit)}")
    shutil.rmtree(REPORTS / "results" / "previous", ignore_errors=True)
    for lock in (REPORTS / "results").glob(".*.lock"):
        lock.unlink()
    for journal in (REPORTS / "results").glob("*.jsonl"):
        _remove_paths(journal)
    for path in (REPORTS / FOLDER).glob("*.map.json"):
        _scrubbed(Table.read(path)).save(path)
    FILE.write_text(measured_stacks.as_text(), "utf-8")
    for name in ("index.html", "report.json", "junit.xml"):  # made on demand, by `harness report reports`
        (REPORTS / name).unlink(missing_ok=True)
    for path, text in renewed_records(read_overview([REPORTS], (), None)).items():
        path.write_text(text, "utf-8")
    catalogue.cache_clear()
    overview = read_overview([REPORTS], (), None)
    (REPORTS / "report.md").write_text(as_markdown(overview, limit=math.inf), "utf-8")
    README.write_text(with_main_table(README.read_text("utf-8"), overview), "utf-8")
    with tempfile.TemporaryDirectory() as folder:
        _take_picture(write_overview(overview, Path(folder)))


if __name__ == "__main__":
    try:
        publish()
    except (BadInput, NotRun) as reason:
        sys.exit(f"error: {reason}")
