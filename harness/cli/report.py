"""The options and output of ``harness report``."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="From `harness run --out` or `pytest --results`.")],
    baseline: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Earlier results to gate against. Repeatable.")
    ] = None,
    expectations: Annotated[Path | None, Option(metavar="FILE", help="Failures to accept, in TOML.")] = None,
    require_gpu: Annotated[
        bool, Option("--require-gpu", help="Exit 125 unless each stack, and its baseline, ran on a GPU.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the report goes. Default: the first DIR.")] = None,
    as_json: Json = False,
) -> None:
    """Merge saved results into index.html, report.md, report.json and junit.xml.

    With --baseline, --expectations or --require-gpu it is a gate: it exits 1 on a failure that
    is new and not accepted, and otherwise 125 if something is no longer tested.

    \b
    Examples:
      harness report harness-out results-from-gpu-node --out merged
      harness report after --baseline before --expectations accepted.toml
    """
    from harness.cli.display import console
    from harness.common.files import require_ours
    from harness.report.files import REPORT_MARKS, read_overview, write_overview
    from harness.report.json_report import overview_as_json
    from harness.report.terminal import print_overview
    from harness.report.terminal_text import text

    overview = read_overview(folders, baseline or (), expectations, require_gpu=require_gpu)
    require_ours(out or folders[0], REPORT_MARKS)
    page = write_overview(overview, out or folders[0])
    terminal = console(stderr=as_json)
    print_overview(terminal, overview)
    terminal.print(text(f"Report: {page}"), soft_wrap=True)
    if as_json:
        print(json.dumps(overview_as_json(overview)))
    raise Exit(overview.gate.exit_code if overview.gate else 0)
