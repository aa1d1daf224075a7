"""``harness stacks``."""

from __future__ import annotations

import dataclasses
from json import dumps

import typer

from harness.cli.options import Json, MatrixFile, Stacks, Tags
from harness.errors import NotRun

app = typer.Typer(
    help="List, plan and build stacks.\n\nExample: harness stacks list", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_(matrix: MatrixFile = None, json: Json = False) -> None:
    """Show the stacks in the matrix, and which run by default on this machine.

    \b
    Example:
      harness stacks list --matrix my-stacks.toml
    """
    from harness.cli.display import console
    from harness.report.terminal import table, text
    from harness.stacks.matrix import Matrix
    from harness.stacks.spec import without_credentials
    from harness.system.hardware import this_machine

    loaded = Matrix.load(matrix)
    default = loaded.default(this_machine())
    rows = [{**dataclasses.asdict(spec), "default": spec in default} for spec in loaded.stacks.values()]
    if json:
        print(without_credentials(dumps({"stacks": rows})))
        return
    columns = ("name", "python", "torch", "cuda", "numba", "k2")
    listing = table(*columns, "tags", "runs by default")
    for row in rows:
        cells = (*(row[column] or "" for column in columns), ", ".join(row["tags"]), "yes" if row["default"] else "")
        listing.add_row(*map(text, cells))
    console(stderr=False).print(listing)


@app.command()
def plan(stack: Stacks = None, tag: Tags = None, matrix: MatrixFile = None, json: Json = False) -> None:
    """Show what each stack resolves to, its download size, and whether this machine's GPUs can run it.

    Installs nothing. Exits 125 if a stack does not resolve.

    \b
    Example:
      harness stacks plan --tag cuda
    """
    from harness.cli.display import console
    from harness.cli.run_steps import choose_stacks
    from harness.report.terminal import table, text
    from harness.running.exit_code import FINE, UNTESTED
    from harness.stacks.plan import download_size, plan_all

    plans = plan_all([chosen.source for chosen in choose_stacks(stack or [], matrix, [], tag or [])])
    total = download_size(plans)
    if json:
        print(dumps({"stacks": [one.to_json() for one in plans], "download_bytes": total}))
    else:
        columns, terminal = ("python", "torch", "cuda", "numba", "k2"), console(stderr=False)
        listing = table("name", *columns, "download", "on this machine")
        for one in plans:
            size = "built" if one.built else f"{download_size([one]) / 2**20:,.0f} MiB" if one.pins else ""
            fit = "does not resolve" if one.reason else "; ".join(one.gpus) or "CPU only: no GPU"
            listing.add_row(*map(text, (one.name, *(one.versions.get(name) or "" for name in columns), size, fit)))
        terminal.print(listing)
        lines = [f"{one.name}: {line}" for one in plans for line in one.remarks]
        for line in (*lines, f"To download, less what uv has cached: {total / 2**20:,.0f} MiB"):
            terminal.print(text(line), soft_wrap=True)
    raise typer.Exit(UNTESTED if any(one.reason for one in plans) else FINE)


@app.command()
def fetch(stack: Stacks = None, tag: Tags = None, matrix: MatrixFile = None, json: Json = False) -> None:
    """Build stacks without running anything, and print where each one's Python is.

    \b
    Example:
      harness stacks fetch --stack torch1.13-k2
    """
    from harness.cli.display import StackProgress, progress_bars
    from harness.cli.run_steps import choose_stacks
    from harness.records.text import printable
    from harness.running.exit_code import FINE, UNTESTED
    from harness.stacks.prepare import prepare

    rows: list[dict[str, str | None]] = []
    with progress_bars() as bars:
        for chosen in choose_stacks(stack or [], matrix, [], tag or []):
            name = chosen.source.name
            try:
                python = prepare(chosen.source, StackProgress(bars, name).say).python
                rows.append({"name": name, "python": str(python), "reason": None})
            except NotRun as obstacle:
                rows.append({"name": name, "python": None, "reason": str(obstacle)})
    lines = (printable(f"{row['name']}: {row['python'] or row['reason']}") for row in rows)
    print(dumps({"stacks": rows}) if json else "\n".join(lines))
    raise typer.Exit(FINE if all(row["python"] for row in rows) else UNTESTED)
