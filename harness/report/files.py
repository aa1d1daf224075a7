"""Writing the report's four files."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from harness.report.data import as_json
from harness.report.junit import as_junit
from harness.report.pages import as_html, as_markdown
from harness.report.summary import Summary


def write_report(summaries: Sequence[Summary], out: Path) -> Path:
    """Returns the page. Each file is replaced whole, so that no reader sees half of one."""
    out.mkdir(parents=True, exist_ok=True)
    contents = {
        "report.json": json.dumps(as_json(summaries)) + "\n",
        "report.md": as_markdown(summaries),
        "junit.xml": as_junit(summaries),
        "index.html": as_html(summaries),
    }
    for name, text in contents.items():
        draft = out / f".{name}.{os.getpid()}"
        draft.write_text(text, "utf-8")
        draft.replace(out / name)
    return out / "index.html"
