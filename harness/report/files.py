"""Writes the report's four files, from saved results or at the end of a run."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.files import replace_file
from harness.common.records.journal import read_runs, results_folder
from harness.common.records.stack import StackRun
from harness.report.expectations import read_expectations
from harness.report.gate import Gate
from harness.report.json_report import overview_as_json
from harness.report.junit import as_junit
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.reading import read_folders
from harness.report.rendering import as_html, as_markdown
from harness.runner.job import StackJob
from harness.runner.local import run_locally
from harness.runner.request import Progress, RunRequest
from harness.runner.slurm import run_on_slurm
from harness.runner.slurm_queue import Resources


def read_overview(folders: Sequence[Path], baseline: Sequence[Path], expectations: Path | None) -> Overview:
    """Merge the results in some folders, and gate them if there is a baseline or an expectations file."""
    if both := set(map(results_folder, folders)) & set(map(results_folder, baseline)):
        raise BadInput(f"{min(both)} is its own baseline, so the gate could never fail")
    gc.disable()  # every result lives to the end, and looking for garbage among them takes a third of the time
    accepted = read_expectations(expectations) if expectations else []
    summaries, before = merged(read_folders(folders)), merged(read_folders(baseline))
    return Overview(summaries, Gate.of(summaries, before, accepted) if baseline or expectations else None)


def write_report(runs: Sequence[StackRun], out: Path) -> Path:
    """Merge the runs of each stack, write the report, and return the page's path."""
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
