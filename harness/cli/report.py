"""``harness report``."""

from __future__ import annotations

import gc
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json
from harness.common.errors import BadInput


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="From `harness run --out` or `pytest --results`.")],
    baseline: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Earlier results to gate against. Repeatable.")
    ] = None,
    expectations: Annotated[Path | None, Option(metavar="FILE", help="Failures to accept, in TOML.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the report goes. Default: the first DIR.")] = None,
    as_json: Json = False,
) -> None:
    """Merge saved results into index.html, report.md, report.json and junit.xml.

    With --baseline or --expectations it is a gate: it exits 1 on a failure that is new and
    not accepted, and otherwise 125 if something is no longer tested.

    \b
    Examples:
      harness report harness-out results-from-gpu-node --out merged
      harness report after --baseline before --expectations accepted.toml
    """
    from harness.cli.display import console
    from harness.common.records.journal import results_folder
    from harness.report.expectations import read_expectations
    from harness.report.files import write_overview
    from harness.report.gate import Gate
    from harness.report.json_report import overview_as_json
    from harness.report.merge import merged
    from harness.report.overview import Overview
    from harness.report.reading import read_folders
    from harness.report.terminal import print_overview
    from harness.report.terminal_text import text

    if both := set(map(results_folder, folders)) & set(map(results_folder, baseline or ())):
        raise BadInput(f"{min(both)} is its own baseline, so the gate could never fail")
    gc.disable()  # every result lives to the end, and looking for garbage among them takes a third of the time
    accepted = read_expectations(expectations) if expectations else []
    summaries, before = merged(read_folders(folders)), merged(read_folders(baseline or ()))
    overview = Overview(summaries, Gate.of(summaries, before, accepted) if baseline or expectations else None)
    page = write_overview(overview, out or folders[0])
    terminal = console(stderr=as_json)
    print_overview(terminal, overview)
    terminal.print(text(f"Report: {page}"), soft_wrap=True)
    if as_json:
        print(json.dumps(overview_as_json(overview)))
    raise Exit(overview.gate.exit_code if overview.gate else 0)
