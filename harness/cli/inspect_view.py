"""``harness inspect``: what it prints."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from harness.cli.display import console
from harness.cli.file_steps import SHOWN, say, say_rest
from harness.common.formats.document import Document
from harness.common.formats.saved_lattice import SavedLattice
from harness.common.output import counted
from harness.report.terminal_text import table, text
from harness.triage.inspect import Inspection
from harness.triage.inspect.lattices import arc_labels
from harness.triage.inspect.output import plain, sequence

Facts = dict[str, Any]


def show(file: Path, document: Document, found: Inspection, *, as_json: bool) -> None:
    facts, terminal = found.facts, console(stderr=False)
    if as_json:
        problems = [dataclasses.asdict(problem) for problem in found.problems]
        print(json.dumps({**facts, "problems": problems, "notes": found.notes}, allow_nan=False))
        return
    say(terminal, f"{file}: {facts['kind']} ({facts['format']}{', gzipped' * facts['gzipped']})")
    if facts["kind"] == "lattice":
        _lattice(terminal, facts)
        _arcs(terminal, document.content)
    elif facts["kind"] == "batch":
        _batch(terminal, facts)
    else:
        _tree(terminal, facts)
    if facts["classes"]:
        say(terminal, f"names, none of them imported: {sequence(facts['classes'])}", "not-run")
    for note in found.notes[:SHOWN]:
        say(terminal, f"note: {note}", "caveats")
    for problem in found.problems[:SHOWN]:
        say(terminal, f"bad data: {problem}", "error")
    say_rest(terminal, len(found.problems))
    if not found.problems:
        say(terminal, "no bad data found", "pass")


def _table(terminal: Console, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rows, shown = list(rows), table(*headings)
    for row in rows[:SHOWN]:
        cells = ("-" if cell is None else f"{cell:.8g}" if isinstance(cell, float) else str(cell) for cell in row)
        shown.add_row(*(text(plain(cell[:200])) for cell in cells))
    if rows:
        terminal.print(shown)
        say_rest(terminal, len(rows))


def _lattice(terminal: Console, facts: Facts) -> None:
    sizes = ", ".join(
        counted(facts[key], noun) for key, noun in (("fsas", "FSA"), ("states", "state"), ("arcs", "arc"))
    )
    say(terminal, f"{sizes}, on {facts['device']}; attributes: {sequence(facts['attributes']) or 'none'}")
    properties = (("" if held else "not ") + name.replace("_", "-") for name, held in facts["properties"].items())
    say(terminal, ", ".join(properties))
    members = zip(facts["members"], facts["best_scores"], facts["total_scores"], strict=True)
    rows = (
        (one.get("key", index), one["states"], one["arcs"], best, total, _best_path(one["best_path"]))
        for index, (one, best, total) in enumerate(members)
    )
    _table(terminal, ("FSA", "states", "arcs", "best", "total", "best path"), rows)


def _best_path(path: Facts) -> str:
    return sequence(path.get("outputs") or path["labels"])


def _arcs(terminal: Console, saved: SavedLattice) -> None:
    """All of a lattice that is as small as a reduced one."""
    if saved.num_arcs <= SHOWN:
        rows = (
            (index, *arc)
            for index, fsa in enumerate(saved.fsas)
            for arc in zip(fsa.src, fsa.dst, arc_labels(saved, fsa), fsa.scores, strict=True)
        )
        _table(terminal, ("FSA", "from", "to", "label", "score"), rows)


def _batch(terminal: Console, facts: Facts) -> None:
    count = counted(len(facts["frames"]), "utterance")
    say(terminal, f"{count}; inputs {facts['shape']}, {facts['dtype']}, on {facts['device']}")
    rows = ((i, one["id"], one["row"], one["length"], one["text"]) for i, one in enumerate(facts["utterances"]))
    _table(terminal, ("utterance", "cut", "row", facts["unit"], "text"), rows)


def _tree(terminal: Console, facts: Facts) -> None:
    if facts["kind"] == "capture":
        versions = ", ".join(f"{name} {version}" for name, version in facts["versions"].items())
        say(terminal, f"a call of {facts['function']}, under {versions}")
        say(terminal, f"it raised {facts['raised']}" if facts["raised"] else "no exception was recorded")
    headings = ("name", "shape", "dtype", "device", "min", "max")
    _table(terminal, headings, ([tensor[key] for key in headings] for tensor in facts["tensors"]))
    for key, show_part in (("lattices", _lattice), ("batches", _batch)):
        for part in facts[key][:SHOWN]:
            say(terminal, f"{part['name']}:")
            show_part(terminal, part)
        say_rest(terminal, len(facts[key]))
