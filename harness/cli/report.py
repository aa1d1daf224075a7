"""``harness report``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import Json
from harness.errors import BadInput


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="From `harness run --out` or `pytest --results`.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the report goes. Default: the first DIR.")] = None,
    json: Json = False,
) -> None:
    """Write index.html, report.md, report.json and junit.xml from saved results.

    \b
    Example:
      harness report harness-out results-from-gpu-node --out merged
    """
    from harness.cli.run_steps import show
    from harness.records.journal import read_runs
    from harness.report.files import write_report
    from harness.report.summary import Summary

    runs = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        found = read_runs(folder)
        if not found:
            raise BadInput(f"{folder}: " + ("no results in it" if folder.is_dir() else "no such folder"))
        runs += found
    out = out or folders[0]
    write_report([Summary(run) for run in runs], out)
    show(runs, out, None, as_json=json)
