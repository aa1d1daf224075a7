"""Writing the report's four files."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from harness.report.data import overview_as_json
from harness.report.junit import as_junit
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.pages import as_html, as_markdown
from harness.report.summary import Summary


def write_report(summaries: Sequence[Summary], out: Path) -> Path:
    """Merges the runs of each stack. Returns the page."""
    return write_overview(Overview(merged([run for summary in summaries for run in summary.runs])), out)


def write_overview(overview: Overview, out: Path) -> Path:
    """Each file is replaced whole, so that no reader sees half of one."""
    out.mkdir(parents=True, exist_ok=True)
    contents = {
        "report.json": json.dumps(overview_as_json(overview), check_circular=False) + "\n",
        "report.md": as_markdown(overview),
        "junit.xml": as_junit(overview.summaries),
        "index.html": as_html(overview),
    }
    for name, text in contents.items():
        draft = out / f".{name}.{os.getpid()}"
        draft.write_bytes(text.encode())
        draft.replace(out / name)
    return out / "index.html"
