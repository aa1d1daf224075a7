"""Gathers the compared values of each file, metric and lattice, and of what was printed."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.commands.compare.transcripts import LineDiff, WordDiff
from harness.commands.diff.comparison import Judged
from harness.commands.diff.departure import described
from harness.commands.diff.file_values import ITS_BYTES, ITS_NAME
from harness.common.records import recording


@dataclass(frozen=True)
class ScriptResult:
    """A file, a metric, the printed text, or the lattices of one function of k2's."""

    name: str
    parts: list[Judged]

    @property
    def equal(self) -> bool:
        return not any(part.departs for part in self.parts)

    @cached_property
    def worst(self) -> Judged:
        return max(self.parts, key=lambda part: (part.departs, part.ruling.error, part.value.part != ITS_NAME))

    @cached_property
    def changed_lines(self) -> list[LineDiff]:
        lines = []
        for part in self.parts:
            if part.ruling.words:
                lines += [_within(part.value.part, line) for line in part.ruling.words.lines]
        return lines

    @cached_property
    def transcript(self) -> WordDiff | None:
        """Join the differences of all its transcripts, since a JSON file may have one for each utterance."""
        texts = [part.ruling.words for part in self.parts if part.ruling.is_transcript and part.ruling.words]
        if not texts:
            return None
        return WordDiff([line for text in texts for line in text.lines], sum(text.words for text in texts))

    @property
    def error(self) -> float:
        if self.transcript and self.worst.ruling.is_transcript:
            return self.transcript.error_rate
        return self.worst.ruling.error

    @property
    def description(self) -> str:
        worst = self.worst
        if self.transcript and worst.ruling.is_transcript:
            return str(self.transcript)
        if worst.value.part in ("", ITS_BYTES, ITS_NAME):
            return described(worst)
        return f"{worst.value.part}: {described(worst)}"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "equal": self.equal,
            "error": self.error,
            "tolerance": self.worst.ruling.tolerance,
            "kind": self.worst.value.role,
            "reason": self.description,
            "wer": self.transcript and self.transcript.error_rate,
            "words": list(map(str, self.changed_lines)),
        }


def script_results(values: Iterable[Judged]) -> list[ScriptResult]:
    grouped = collections.defaultdict(list)
    for judged in values:
        if judged.value.role in (*recording.RESULTS, recording.LATTICE):
            grouped[judged.value.role, judged.value.owner].append(judged)
    return [ScriptResult(name, parts) for (_, name), parts in grouped.items()]


def _within(part: str, line: LineDiff) -> LineDiff:
    """Name a line by the part of the file that it is in, such as a key of JSON."""
    if not part:
        return line
    if line.name == "line 1":
        return dataclasses.replace(line, name=part)
    return dataclasses.replace(line, name=f"{part} {line.name}")
