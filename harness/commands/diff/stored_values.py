"""Cuts a value down to what a baseline keeps of it."""

from __future__ import annotations

import dataclasses

from harness.common.records.recording import CHECKPOINTED, Value
from harness.common.redaction import redact_all

_MOST_ELEMENTS = 100_000


def abridged(value: Value) -> Value:
    """Give text without its secrets, a large array only as its sketch, and a float32 sketch with seven digits."""
    sketch = value.sketch
    if not sketch:
        owner, part, text = redact_all([value.owner, value.part, value.text])
        return dataclasses.replace(value, owner=owner, part=part, text=text)
    if value.form == CHECKPOINTED or sketch.size > _MOST_ELEMENTS:
        value = dataclasses.replace(value, array=None)
    if sketch.size <= len(sketch.sums) or sketch.dtype in ("float64", "complex128"):
        return value
    norm, *sums = (float(f"{number:.7g}") for number in (sketch.norm, *sketch.sums))
    return dataclasses.replace(value, sketch=dataclasses.replace(sketch, norm=norm, sums=sums))
