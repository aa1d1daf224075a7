"""Saves a reference as a baseline, and reads it back. It is gzipped JSON Lines: a header, and a row for each value."""

from __future__ import annotations

import dataclasses
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from harness.commands.diff import format_1
from harness.commands.diff.distances import Noise
from harness.commands.diff.pairing import with_usual_names
from harness.commands.diff.recordings import Gap, Origin, Recording
from harness.commands.diff.runs import Reference
from harness.commands.diff.sides import Script
from harness.commands.diff.stored_values import abridged
from harness.common.errors import BadInput
from harness.common.files import replace_file
from harness.common.formats.numpy_file import read_npy
from harness.common.formats.opening import naming, opened, refusing_damage
from harness.common.records.recording import DRAW, Value
from harness.common.redaction import redact_all
from harness.runner.validation import compile_pattern

FILE_NAME = "baseline.jsonl.gz"
FORMAT = 2


class _Version(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class _BaselineHeader:
    format: int
    origin: Origin
    command: tuple[str, ...]
    metrics: tuple[str, ...]
    ignored: tuple[str, ...]
    facts: list[str]
    perturbed_runs: int
    values: int
    gaps: tuple[Gap, ...] = ()
    replaced: tuple[str, ...] = ()


class _StoredNoise(msgspec.Struct, array_like=True):
    size: float
    scale: float
    lines: list[str]
    flips: float = 0
    is_unmeasurable: bool = False
    words: dict[str, float] = {}
    clocks: list[str] = []
    elements: bytes = b""


class _Row(msgspec.Struct, array_like=True):
    value: Value
    noise: _StoredNoise
    array: bytes = b""


def save_baseline(reference: Reference, folder: Path) -> Path:
    """Write the baseline. A script without clocks gives the same bytes each time, so that no repository changes."""
    recording, script = reference.recording, reference.script
    rows = list(_rows(reference))
    header = _BaselineHeader(
        FORMAT,
        recording.origin,
        script.command,
        tuple(pattern.pattern for pattern in script.metrics),
        script.ignored,
        sorted(recording.facts),
        reference.perturbed_runs,
        len(rows),
        tuple(recording.gaps),
        tuple(recording.replaced),
    )
    lines = msgspec.json.Encoder().encode_lines([redact_all(msgspec.to_builtins(header)), *rows])
    replace_file(folder / FILE_NAME, gzip.compress(lines, compresslevel=4, mtime=0))
    return folder / FILE_NAME


def _rows(reference: Reference) -> Iterator[_Row]:
    noisy = [(value, reference.noise.get(key)) for key, value in reference.recording.by_key.items()]
    for value, noise in (*noisy, *((draw, None) for draw in reference.recording.draws)):
        value, noise = abridged(value), noise or Noise()
        words = {place: _two_digits(error) for place, error in noise.words.items() if place not in noise.clocks}
        sizes = _two_digits(noise.size), _two_digits(noise.scale)
        stored = _StoredNoise(*sizes, [], _two_digits(noise.flips), noise.is_unmeasurable, words, sorted(noise.clocks))
        if value.array is not None:
            stored.elements = _packed(noise.elements)
        portable = dataclasses.replace(value, file=None, line=None, time=0.0, array=None)
        yield _Row(portable, stored, _packed(value.array))


def _two_digits(number: float) -> float:
    return float(f"{number:.2g}")


def _packed(array: np.ndarray | None) -> bytes:
    if array is None:
        return b""
    stream = io.BytesIO()
    np.save(stream, array.view(array.dtype.str))  # without what torch knew of it
    return stream.getvalue()


def _unpacked(data: bytes) -> np.ndarray | None:
    if not data:
        return None
    return read_npy(io.BytesIO(data), len(data))


def read_baseline(folder: Path, script: Script) -> Reference:
    """Read a baseline for this script, which takes on its metrics and what it ignores. Its command is never run."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise BadInput(f"{folder} has no {FILE_NAME}; make one with `harness diff --save {folder} -- COMMAND`")
    with naming(path), opened(path) as source, refusing_damage():
        header, rows = _decode(source.stream)
        recording, noises = _recording(header, rows), [_noise(header, row) for row in rows if row.value.role != DRAW]
    asked = tuple(pattern.pattern for pattern in script.metrics)
    if unsaved := [pattern for pattern in asked if pattern not in header.metrics]:
        raise BadInput(f"the baseline was saved without --metric {unsaved[0]!r}; save it again with that")
    metrics = tuple(filter(None, (compile_pattern(pattern, "the baseline's metric") for pattern in header.metrics)))
    script = dataclasses.replace(script, metrics=metrics, ignored=(*header.ignored, *script.ignored))
    if header.format == 1:
        script = dataclasses.replace(script, format_1_baseline=recording)
    noise = dict(zip(recording.by_key, noises, strict=True))
    recording = dataclasses.replace(recording, values=script.without_ignored(recording.values))
    if redact_all(header.command) == redact_all(script.command):
        recording = dataclasses.replace(recording, command=script.command)
    return Reference(recording, script, None, noise, header.perturbed_runs, saved_ignores=header.ignored)


def _recording(header: _BaselineHeader, rows: list[_Row]) -> Recording:
    values = [abridged(dataclasses.replace(row.value, array=_unpacked(row.array))) for row in rows]
    gaps = header.gaps
    if header.format == 1:
        values, gaps = [with_usual_names(format_1.migrated(value)) for value in values], (format_1.GAP,)
    return Recording(
        dataclasses.replace(header.origin, stack=f"the baseline of {header.origin.stack}"),
        [value for value in values if value.role != DRAW],
        frozenset(header.facts),
        command=header.command,
        gaps=gaps,
        draws=[value for value in values if value.role == DRAW],
        replaced=header.replaced,
    )


def _noise(header: _BaselineHeader, row: _Row) -> Noise:
    stored = row.noise
    if header.format == 1 and stored.size == 1:  # it stood for any change that could not be subtracted
        return Noise(lines=set(stored.lines), is_unmeasurable=True)
    return Noise(
        stored.size,
        stored.scale,
        set(stored.lines),
        stored.flips,
        stored.is_unmeasurable,
        stored.words,
        set(stored.clocks),
        _unpacked(stored.elements),
    )


def _decode(stream: IO[bytes]) -> tuple[_BaselineHeader, list[_Row]]:
    first = stream.readline()
    version = msgspec.json.decode(first, type=_Version).format
    if version > FORMAT:
        raise BadInput(f"it has format {version}; upgrade the harness to read it")
    header, decoder = msgspec.json.decode(first, type=_BaselineHeader), msgspec.json.Decoder(_Row)
    rows = list(map(decoder.decode, stream))
    if len(rows) != header.values:
        raise BadInput(f"it has {len(rows):,} of its {header.values:,} values")
    return header, rows
