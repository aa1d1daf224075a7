"""Reads two files, compares them as text or as data, and shows what differs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.commands.compare.documents import Advance, compare_documents, left_out
from harness.commands.compare.text import changes_between
from harness.commands.compare.transcripts import is_transcript, word_diff
from harness.common.compare.fsa_equivalence import Equivalence
from harness.common.errors import FAILED, FINE, BadInput
from harness.common.formats.lattice_text import TextOptions
from harness.common.output import first_items
from harness.readers import read_file
from harness.report.output import Line
from harness.report.terminal_text import ROWS_SHOWN, rest_of, single_line, text


@dataclass(frozen=True)
class CompareOutput:
    equal: bool
    findings: list[tuple[str, Equivalence]]
    """The places that differ. In equal files, the places that were only sampled."""
    notes: list[str]
    tolerance: float
    semiring: str

    @property
    def proved(self) -> bool:
        if self.equal:
            return not self.findings
        return any(answer.proved for _, answer in self.findings)

    @property
    def exit_code(self) -> int:
        if self.equal:
            return FINE
        return FAILED

    def lines(self) -> Iterator[Line]:
        yield self._headline()
        for where, answer in self.findings[:ROWS_SHOWN]:
            yield single_line(": ".join(filter(None, [where, answer.message])))
            for key in ("labels", "outputs", "arcs"):
                if answer.path and answer.path[key]:
                    yield single_line(f"  {key} of the path in {answer.path['in']}: {first_items(answer.path[key])}")
        yield from rest_of(len(self.findings))
        for note in self.notes:
            yield single_line(f"note: {note}", "caveats")

    def _headline(self) -> Line:
        if self.equal and self.proved:
            return text("equal", "pass")
        if self.equal:
            return text("equal, as far as sampled", "pass")
        if self.proved:
            return text("different", "mismatch")
        return text("not shown to be equal", "mismatch")

    def to_json(self) -> dict[str, Any]:
        return {
            "equal": self.equal,
            "proved": self.proved,
            "tolerance": self.tolerance,
            "semiring": self.semiring,
            "notes": self.notes,
            "findings": [_finding_json(where, answer) for where, answer in self.findings],
        }


def _finding_json(where: str, found: Equivalence) -> dict[str, Any]:
    return {"where": where, "equal": found.equal, "proved": found.proved, "message": found.message, "path": found.path}


def compare_files(
    path_a: Path, path_b: Path, options: TextOptions, tolerance: float, semiring: str, advance: Advance
) -> CompareOutput:
    a, b = (read_file(path, options, any_text=True) for path in (path_a, path_b))
    if a.kind == b.kind == "transcripts":
        found = _word_differences(a.content, b.content, tolerance)
    else:
        for path, document in ((path_a, a), (path_b, b)):
            if document.kind == "transcripts":
                raise BadInput(f"{path}: plain text, with no arc of any lattice; it can be compared only with text")
        found = list(compare_documents(a, b, tolerance, advance, tropical=semiring == "tropical"))
    notes = []
    for name, document in (("A", a), ("B", b)):
        if document.kind == "lattice":
            notes += [f"{name}: {note}" for note in document.content.notes]
    notes += [f"not compared: {what}" for what in left_out(a, b)]
    differences = [(where, answer) for where, answer in found if not answer.equal]
    if a.kind != "lattice":  # what has no measure, such as a shape, comes before the largest error
        differences.sort(key=lambda pair: -(pair[1].worst or math.inf))
    return CompareOutput(not differences, differences or found, notes, tolerance, semiring)


def _word_differences(hypothesis: list[str], reference: list[str], tolerance: float) -> list[tuple[str, Equivalence]]:
    changed = {change.line for change in changes_between(reference, hypothesis) if change.exceeds(tolerance)}
    if not changed:
        return []
    found = word_diff(reference, hypothesis)
    messages = [str(line) for line in found.lines if line.name in changed]
    if is_transcript(reference):
        messages.insert(0, f"{found}, with B as the reference")
    return [("", Equivalence(False, message=message)) for message in messages]
