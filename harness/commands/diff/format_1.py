"""Lets a baseline of format 1 be used: fills in what its rows lack, and reads a run as such a baseline has it.

It has only the files under ``{tmp}``, no logs, of a checkpoint only the tensors, and a text's decimal numbers apart
from its words. It has no buffers, and nothing that was printed.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.commands.diff.file_values import ITS_BYTES, read_data, read_text, sketch_bytes
from harness.commands.diff.recordings import Gap, Recording
from harness.commands.diff.written import WrittenFile
from harness.common.compare.sketch import sketch_array
from harness.common.records import recording
from harness.common.records.recording import FILE, Value
from harness.readers.transcripts import read_transcripts

GAP = Gap(
    "buffers, printed text, logs, a checkpoint's scalars and the working folder",
    "the baseline is from a release that did not record them; save it again",
)
_LOG = re.compile(r"(^|/)(logs?([/-]|(\.txt)?$)|events\.out\.tfevents)|[._]log(\.txt)?$")
_DECIMAL = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+)(?![\w.])")
_MOST_SINGLE_NUMBERS = 1000


def migrated(value: Value) -> Value:
    if value.text is not None:
        return dataclasses.replace(value, form=recording.TRANSCRIPT)
    is_optional = value.caller is not None or value.role in (recording.WEIGHT, recording.LATTICE)
    return dataclasses.replace(value, is_optional=is_optional)


def file_values(baseline: Recording, file: WrittenFile, tmp: Path, values: Sequence[Value]) -> Iterator[Value]:
    """Give those of a file's ``values`` that format 1 has, or read the file again in its way."""
    if not file.path.is_relative_to(tmp):
        return
    saved = {value.part for value in baseline.values if (value.role, value.owner) == (FILE, file.name)}
    document = read_data(file.path)
    if document and document.format != "pickle" and ITS_BYTES not in saved:
        for value in values:
            is_old_kind = value.form in (recording.TENSOR, recording.CHECKPOINTED) or document.format in (
                "json",
                "manifest",
            )
            if value.part in saved or (is_old_kind and not value.part.startswith("its ")):
                yield dataclasses.replace(value, owner=file.name)
    elif not _LOG.search(file.name):
        yield from _text_values(file, tmp)


def _text_values(file: WrittenFile, tmp: Path) -> Iterator[Value]:
    text = read_text(file.path)
    if text is None:
        yield Value(FILE, file.name, part=ITS_BYTES, sketch=sketch_bytes(file.path))
        return
    text = text.replace(str(tmp), "{tmp}")
    document = read_transcripts(_DECIMAL.sub("#", text))
    yield Value(FILE, file.name, text=document.content, form=recording.TRANSCRIPT)
    numbers = np.array(_DECIMAL.findall(text), np.float64)
    if len(numbers) > _MOST_SINGLE_NUMBERS:
        yield Value(FILE, file.name, part="numbers", sketch=sketch_array(numbers))
        return
    for place, number in enumerate(numbers, 1):
        yield Value(FILE, file.name, part=f"number {place}", sketch=sketch_array(np.array(number)))


def recorded(values: Iterable[Value]) -> Iterator[Value]:
    """Keep the kinds of values that format 1 has, with sketches like its own."""
    for value in values:
        if value.role in (recording.BUFFER, recording.PRINTED):
            continue
        if value.sketch:
            value = dataclasses.replace(value, sketch=dataclasses.replace(value.sketch, small=None, marks=None))
        yield value
