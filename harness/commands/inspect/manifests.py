"""Counts what a manifest of lhotse or NeMo holds, and finds its bad data. No audio that it names is opened."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from harness.commands.inspect.findings import BadData, Inspection, Limits
from harness.common.errors import BadInput

_UNITS = {"audio_filepath": "utterance", "sources": "recording", "recording_id": "supervision"}
_FRAMES_PER_SECOND = 100
_SLACK = 0.002
"""Seconds by which lhotse's data set for recognition lets a supervision stick out of its cut."""


class _Supervision(msgspec.Struct):
    start: float = 0
    duration: float = math.nan
    text: str | None = None


class _Track(msgspec.Struct):
    cut: _Entry
    offset: float = 0


class _Entry(msgspec.Struct):
    """A cut, a recording, a supervision or a line of NeMo's: the fields that are checked."""

    id: str | int | None = None
    duration: float | None = None
    text: str | None = None
    supervisions: list[_Supervision] = []
    tracks: list[_Track] = []

    @property
    def seconds(self) -> float | None:
        return max((track.offset + (track.cut.seconds or 0) for track in self.tracks), default=self.duration)

    @property
    def spoken(self) -> list[_Supervision]:
        found = []
        if self.text is not None and self.duration:
            found.append(_Supervision(0, self.duration, self.text))
        found += self.supervisions
        for track in self.tracks:
            found += track.cut.spoken
        return found


def inspect_manifest(records: Iterable[dict[str, object]], limits: Limits) -> Inspection:
    """Check each entry as it comes. Of those before it, only the ids are kept."""
    found, uses, without_duration = Inspection(), collections.Counter[object](), []
    facts: dict[str, Any] = {"unit": None, "entries": 0, "seconds": 0.0, "transcripts": 0}
    for index, record in enumerate(records):
        try:
            entry = msgspec.convert(record, _Entry)
        except (msgspec.ValidationError, RecursionError) as error:
            raise BadInput(f"a damaged manifest, at entry {index}: {error}") from None
        seconds, spoken, where = entry.seconds, entry.spoken, f"entry {index}"
        if entry.id is not None:
            where += f" ({entry.id})"
            uses[entry.id] += 1
            if uses[entry.id] == 2:
                found.problems.append(BadData("id", where, "an earlier entry has the same id", index))
        if seconds is None:
            without_duration.append(BadData("length", where, "it has no duration", index))
        elif _is_duration(seconds):
            facts["seconds"] += seconds
            found.problems += [BadData(kind, where, why, index) for kind, why in _faults(spoken, seconds, limits)]
        else:
            found.problems.append(BadData("length", where, f"it lasts {seconds} s", index))
        facts["unit"] = facts["unit"] or next((unit for key, unit in _UNITS.items() if key in record), "cut")
        facts["entries"] += 1
        facts["transcripts"] += sum(supervision.text is not None for supervision in spoken)
    if facts["seconds"] or facts["unit"] != "utterance":  # NeMo transcribes a manifest that has no durations at all
        found.problems = sorted(found.problems + without_duration, key=lambda problem: problem.index or 0)
    found.facts = facts
    return found


def _is_duration(seconds: float) -> bool:
    return 0 < seconds < 1e9


def _faults(spoken: list[_Supervision], seconds: float, limits: Limits) -> Iterator[tuple[str, str]]:
    for supervision in spoken:
        start, duration = supervision.start, supervision.duration
        if not (_is_duration(duration) and -_SLACK <= start <= seconds - duration + _SLACK):
            yield "length", f"a supervision of {duration:g} s at {start:g} s, in a cut of {seconds:g} s"
            continue
        frames = round(duration * _FRAMES_PER_SECOND) // limits.subsampling
        if needed := limits.tokenizer.why_too_long(supervision.text or "", frames):
            left = f"{duration:g} s leave {frames} after subsampling by {limits.subsampling}"
            yield "tokens", f"more tokens than frames: {needed}, and {left}"
