"""Names the module and the line of code that computed a value that departs."""

from __future__ import annotations

import linecache
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.commands.diff.comparison import Judged, shown_name
from harness.commands.diff.recordings import Recording
from harness.common.records import recording


@dataclass(frozen=True)
class Departure:
    module: str | None
    """Its path in the model. The whole model's is empty, and code outside any module has None."""
    what: str
    file: str | None
    line: int | None
    judged: Judged

    @classmethod
    def of(cls, judged: Judged, found_in: Recording) -> Departure:
        value, module = judged.value, judged.value.module
        named, call = value.module or value.owner, f"call {judged.occurrence + 1}"
        what = f"its {value.role}, in {call}"
        if value.role in (recording.INPUT, recording.OUTPUT_GRADIENT):  # the code around the module made these
            what = f"the {value.role} of {named}, in {call}"
            return cls(value.caller, what, value.file, value.line, judged)
        if value.role == recording.LATTICE:
            return cls(value.caller, f"the lattice of {value.owner}, in {call}", value.file, value.line, judged)
        if value.role in recording.RESULTS:
            return cls(None, shown_name(value), None, None, judged)
        if value.role == recording.WEIGHT:
            what = f"its parameter {value.part}, before its first use"
        elif value.role == recording.BUFFER:
            what = f"its buffer {value.part}, after {call}"
        elif value.role == recording.WEIGHT_GRADIENT:
            what = f"the gradient of its parameter {value.part}, in pass {judged.occurrence + 1}"
        elif value.role == recording.UPDATED_WEIGHT:
            what = f"its parameter {value.part}, after the optimizer's step {judged.occurrence + 1}"
        if value.role in (recording.WEIGHT, recording.BUFFER, recording.WEIGHT_GRADIENT):
            value = found_in.by_key.get((value.process, recording.OUTPUT, value.owner, module, "0", 0), value)
        return cls(module, what, value.file, value.line, judged)

    @property
    def is_backward(self) -> bool:
        return self.judged.value.role in recording.GRADIENTS

    @property
    def source(self) -> str:
        if self.file and self.line:
            return linecache.getline(self.file, self.line).strip()
        return ""

    def lines(self) -> Iterator[str]:
        value = self.judged.value
        subject = self.what
        if self.module is not None:
            subject = f"{self.module or value.owner}, {subject}"
        if value.process:
            subject += f" of {value.process}"
        if self.is_backward:
            subject += " (backward)"
        elif value.role not in recording.RESULTS:
            subject += " (forward)"
        yield f"{subject}: {described(self.judged)}"
        if self.file:
            yield f"  {self.file}:{self.line}"
        if self.source:
            yield f"    {self.source}"

    def to_json(self) -> dict[str, Any]:
        judged = self.judged
        return {
            "module": self.module,
            "file": self.file,
            "line": self.line,
            "error": judged.ruling.error,
            "tolerance": judged.ruling.tolerance,
            "backward": self.is_backward,
            "what": self.what,
            "reason": judged.ruling.reason or None,
        }


def described(judged: Judged) -> str:
    ruling = judged.ruling
    if ruling.words or (ruling.error == 1 and ruling.reason):
        return ruling.reason
    sizes = f"error {ruling.error:.2g}, where {ruling.tolerance:.2g} is allowed"
    if ruling.reason:
        return f"{sizes}; {ruling.reason}"
    return sizes
