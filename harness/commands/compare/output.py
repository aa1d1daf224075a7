"""Reads two files, compares them as text or as data, and shows what differs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.commands.compare.arrays import compare_audio
from harness.commands.compare.documents import Advance, compare_documents, left_out
from harness.commands.compare.text import changes_in, paired_lines
from harness.commands.compare.transcripts import is_transcript, word_diff
from harness.common.compare.fsa_equivalence import Equivalence
from harness.common.errors import FAILED, FINE, BadInput
from harness.common.formats.document import Document
from harness.common.formats.lattice_text import TextOptions
from harness.common.formats.opening import naming
from harness.common.output import first_items
from harness.readers import opened_file, read_opened
from harness.readers.audio import AudioFile, is_audio
from harness.readers.transcripts import records_by_id, words_of
from harness.report.output import Line
from harness.report.terminal_text import ROWS_SHOWN, rest_of, single_line, text

_SPOKEN_KEYS = ("text", "pred_text")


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
    with opened_file(path_a) as source_a, opened_file(path_b) as source_b:
        if is_audio(source_a) and is_audio(source_b):
            with AudioFile(source_a, path_a) as audio_a, AudioFile(source_b, path_b) as audio_b:
                difference = compare_audio(audio_a, audio_b, tolerance)
            return CompareOutput(not difference, [("", difference)] if difference else [], [], tolerance, semiring)
        with naming(path_a):
            a = read_opened(source_a, options, any_text=True)
        with naming(path_b):
            b = read_opened(source_b, options, any_text=True)
    a, b = _paired_by_id(a, b)
    if a.kind == b.kind == "transcripts":
        found = _word_differences(a.content, b.content, tolerance)
    else:
        for path, document in ((path_a, a), (path_b, b)):
            if document.kind == "transcripts":
                raise BadInput(f"{path}: plain text, with no arc of any lattice; it can be compared only with text")
        found = list(compare_documents(a, b, tolerance, advance, tropical=semiring == "tropical"))
        found[:0] = _error_rate_of_records(a, b)
    notes = []
    for name, document in (("A", a), ("B", b)):
        if document.kind == "lattice":
            notes += [f"{name}: {note}" for note in document.content.notes]
    notes += [f"not compared: {what}" for what in left_out(a, b)]
    differences = [(where, answer) for where, answer in found if not answer.equal]
    if a.kind != "lattice":  # what has no measure, such as a shape, comes before the largest error
        differences.sort(key=lambda pair: -(pair[1].worst or math.inf))
    return CompareOutput(not differences, differences or found, notes, tolerance, semiring)


def _paired_by_id(a: Document, b: Document) -> tuple[Document, Document]:
    """Name the records of JSON by their ids, if both files have them."""
    if {a.kind, b.kind} <= {"json", "manifest"} and isinstance(a.content, list) and isinstance(b.content, list):
        ours, theirs = records_by_id(a.content), records_by_id(b.content)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return Document("records", ours), Document("records", theirs)
    return a, b


def _error_rate_of_records(a: Document, b: Document) -> Iterator[tuple[str, Equivalence]]:
    if a.format != "records":
        return
    for key in _SPOKEN_KEYS:
        pairs = {}
        for name in {**b.content, **a.content}:
            reference, hypothesis = (str(side.content.get(name, {}).get(key, "")) for side in (b, a))
            pairs[name] = words_of(reference), words_of(hypothesis)
        if (found := word_diff(pairs)).errors:
            yield key, Equivalence(False, message=f"{found}, with B as the reference")


def _word_differences(hypothesis: list[str], reference: list[str], tolerance: float) -> list[tuple[str, Equivalence]]:
    pairs = paired_lines(reference, hypothesis)
    found = word_diff(pairs)
    messages = []
    for line in found.lines:
        if any(change.exceeds(tolerance) for change in changes_in({line.name: pairs[line.name]})):
            messages.append(str(line))
    if messages and is_transcript(reference):
        messages.insert(0, f"{found}, with B as the reference")
    return [("", Equivalence(False, message=message)) for message in messages]
