"""Writing the report's four files."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.common.files import replace_file
from harness.common.records.journal import read_runs
from harness.common.records.stack import StackRun
from harness.report.json_report import overview_as_json
from harness.report.junit import as_junit
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.rendering import as_html, as_markdown
from harness.runner.job import StackJob
from harness.runner.local import run_locally
from harness.runner.request import Progress, RunRequest
from harness.runner.slurm import run_on_slurm
from harness.runner.slurm_queue import Resources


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


def run_and_report(
    jobs: Sequence[StackJob],
    request: RunRequest,
    progress_of: Callable[[str], Progress],
    slurm: Resources | None = None,
) -> list[StackRun]:
    """Run the jobs, and then report on the whole output folder, however the run ends."""
    try:
        if slurm:
            return run_on_slurm(jobs, request, slurm, progress_of)
        return run_locally(jobs, request, progress_of)
    finally:
        if not (request.resume and _is_report_current(request.out)) and (runs := read_runs(request.out)):
            write_report(runs, request.out)


def _is_report_current(out: Path) -> bool:
    page, results = out / "index.html", (out / "results").glob("*.jsonl")
    return page.exists() and all(path.stat().st_mtime_ns < page.stat().st_mtime_ns for path in results)
