"""Writing the report's four files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from harness.records.files import replace_file
from harness.records.stack import StackRun
from harness.report.json_report import overview_as_json
from harness.report.junit import as_junit
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.rendering import as_html, as_markdown


def write_report(runs: Sequence[StackRun], out: Path) -> Path:
    """Merges the runs of each stack. Returns the page."""
    return write_overview(Overview(merged(runs)), out)


def write_overview(overview: Overview, out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    contents = {
        "report.json": json.dumps(overview_as_json(overview), check_circular=False) + "\n",
        "report.md": as_markdown(overview),
        "junit.xml": as_junit(overview.summaries),
        "index.html": as_html(overview),
    }
    for name, text in contents.items():
        replace_file(out / name, text.encode())
    return out / "index.html"
