"""Writes the report's four files, from saved results or at the end of a run."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.files import is_foreign, keep_earlier, replace_file, require_ours
from harness.common.records.journal import read_runs, results_folder
from harness.common.records.stack import Header, StackRun
from harness.common.redaction import redact
from harness.report.expectations import read_expectations
from harness.report.gate import Gate
from harness.report.json_report import overview_as_json
from harness.report.junit import as_junit
from harness.report.merge import merged
from harness.report.overview import Overview
from harness.report.reading import read_folders
from harness.report.rendering import as_html, as_markdown
from harness.report.table import read_tables
from harness.runner.job import StackJob
from harness.runner.local import run_locally
from harness.runner.request import Progress, RunRequest
from harness.runner.slurm import run_on_slurm
from harness.runner.slurm_queue import Resources

REPORT_MARKS = {
    "junit.xml": '<testsuites name="speech stack harness"',
    "report.md": r"\A# Speech stack compatibility",
    "report.json": r'\A{"format": \d+, ',
    "index.html": "<title>Speech stack compatibility",
}
"""For each file of the report, a pattern that tells it from a user's file of the same name."""


def remove_report(out: Path) -> None:
    require_ours(out, REPORT_MARKS)
    for name in REPORT_MARKS:
        (out / name).unlink(missing_ok=True)


def read_overview(
    folders: Sequence[Path], baseline: Sequence[Path], expectations: Path | None, *, require_gpu: bool = False
) -> Overview:
    """Merge the results in some folders, and gate them if any condition is given."""
    if both := set(map(results_folder, folders)) & set(map(results_folder, baseline)):
        raise BadInput(f"{min(both)} is its own baseline, so the gate could never fail")
    accepted = read_expectations(expectations) if expectations else []
    summaries, before = merged(read_folders(folders)), merged(read_folders(baseline))
    tables = [table for folder in dict.fromkeys(map(Path.resolve, folders)) for table in read_tables(folder)]
    if not (baseline or expectations or require_gpu):
        return Overview(summaries, tables=tables)
    return Overview(summaries, Gate.of(summaries, before, accepted, require_gpu=require_gpu), tables)


def write_report(runs: Sequence[StackRun], out: Path) -> Path:
    """Merge the runs of each stack, write the report, and return the page's path."""
    return write_overview(Overview(merged(runs), tables=read_tables(out)), out)


def write_overview(overview: Overview, out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    contents = {
        "report.json": redact(json.dumps(overview_as_json(overview), check_circular=False)) + "\n",
        "report.md": as_markdown(overview),
        "junit.xml": as_junit(overview.summaries, overview.gate),
        "index.html": as_html(overview),
    }
    for name, text in contents.items():
        if is_foreign(out / name, REPORT_MARKS[name]):  # the command that was run wrote it
            keep_earlier(out / name)
        replace_file(out / name, text.encode())
    for summary in overview.summaries:
        for finding in summary.findings:
            finding.save_script(out)
    return out / "index.html"


def run_and_report(
    jobs: Sequence[StackJob],
    request: RunRequest,
    progress_of: Callable[[str], Progress],
    slurm: Resources | None = None,
) -> list[StackRun]:
    """Run the jobs, and then report on the whole output folder, however the run ends.

    The earlier report goes first, so that not even ``kill -9`` leaves it to be taken for this run's.
    """
    remove_report(request.out)
    earlier = []
    with contextlib.suppress(BadInput):  # the run may replace a damaged file
        earlier = read_runs(request.out)
    try:
        if slurm:
            runs = run_on_slurm(jobs, request, slurm, progress_of)
        else:
            runs = run_locally(jobs, request, progress_of)
    except BaseException:
        if saved := read_runs(request.out):
            write_report(_after_stop(saved, earlier, jobs, request), request.out)
        raise
    write_report(read_runs(request.out), request.out)
    return runs


def _after_stop(
    saved: Sequence[StackRun], earlier: Sequence[StackRun], jobs: Sequence[StackJob], request: RunRequest
) -> list[StackRun]:
    """Mark each stack that a stopped run never reached, so that an earlier pass is not taken for this run's."""
    reached = {run.header.name for run in saved if run not in earlier}
    unreached = {job.source.name: job for job in jobs if job.source.name not in reached}
    obstacle = "the latest run stopped before it tested this stack"
    runs = []
    for run in saved:
        if run.header.name in unreached:
            run = dataclasses.replace(run, ended=False, obstacle=f"{obstacle}, and these results are older")
        runs.append(run)
    for name, job in unreached.items():
        if all(run.header.name != name for run in saved):
            runs.append(
                StackRun(Header(name, job.rerun, {}, request.subject.depth, request.subject.seed), obstacle=obstacle)
            )
    return runs
