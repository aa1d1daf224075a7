"""Carries the settings of ``diff`` to each process of a script, and the values that it computes back."""

from __future__ import annotations

import dataclasses
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from harness.common.compare.sketch import Sketch
from harness.common.records.activity import CUT_SHORT, FACT, EventLog, ProcessLog
from harness.common.records.hook_variables import DIFF, STARTUP_FOLDER, with_hook

INPUT, OUTPUT, WEIGHT, UPDATED_WEIGHT, LATTICE = "input", "output", "weight", "updated weight", "lattice"
INPUT_GRADIENT, OUTPUT_GRADIENT, WEIGHT_GRADIENT = "input gradient", "output gradient", "weight gradient"
BUFFER, DRAW = "buffer", "draw"
FILE, METRIC, PRINTED = "file", "metric", "printed"
RESULTS = (FILE, METRIC, PRINTED)
GRADIENTS = (INPUT_GRADIENT, OUTPUT_GRADIENT, WEIGHT_GRADIENT)
ACTIVATIONS = (INPUT, OUTPUT, INPUT_GRADIENT, OUTPUT_GRADIENT)
TENSOR, CHECKPOINTED, NUMBERS, BYTES, EXPORT = "tensor", "checkpointed", "numbers", "bytes", "export"
TEXT, TRANSCRIPT, LIBRARY_TEXT, NAME, SETTING = "text", "transcript", "library text", "name", "setting"
"""The forms of a result. ``NUMBERS`` are Python's, which may be times. A ``SETTING`` describes the environment."""
MOST_VALUES = 200_000
"""Past this many, a process records only its outermost calls, and past twice as many nothing."""


@dataclass(frozen=True)
class Value:
    """Describes one tensor, lattice or text that a script computed."""

    role: str
    owner: str
    """The class of the outermost module, k2's function, the file's name, or the metric's pattern."""
    module: str = ""
    """Its path in the model."""
    part: str = ""
    """Which weight or output, or the place in a file."""
    sketch: Sketch | None = None
    text: list[str] | None = None
    caller: str | None = None
    """The path of the module that called this one. It is None outside any module."""
    file: str | None = None
    line: int | None = None
    process: str = ""
    time: float = 0.0
    is_optional: bool = False
    """Whether another release may do without it, as with a library's inner layers and its bookkeeping."""
    form: str = ""
    """Of a result, one of the forms above."""
    array: Any = None
    """A result's elements, where they are kept."""

    @property
    def name(self) -> tuple[str, str, str, str, str]:
        """What identifies it in another run, together with how many values of this name came before it."""
        return self.process, self.role, self.owner, self.module, self.part


@dataclass(frozen=True)
class RecordingConfig:
    folder: str
    perturbation: int = 0
    """The seed of the rounding errors to add, or 0 for none. A seed and its negative add opposite errors."""
    inject: str | None = None
    skews_clocks: bool = False
    most_values: int = MOST_VALUES
    is_timed: bool = False
    """Whether each layer's time and memory are measured."""
    only_times: bool = False
    opens_compiled: bool = False
    """Whether compiled modules also give out what each module inside them computes."""
    is_format_1: bool = False
    """Whether to record the calls that a baseline of format 1 has: recomputed ones, and no parametrized module's."""

    def variables(self, inherited: Mapping[str, str], suite: Path) -> dict[str, str]:
        """Write this configuration, and give the environment in which every Python is recorded by it."""
        file = Path(self.folder, "config.json")
        file.write_text(json.dumps(dataclasses.asdict(self)), "utf-8")
        defaults = {
            "PYTHONHASHSEED": "0",
            "NVIDIA_TF32_OVERRIDE": "0",  # cuDNN's default would make every convolution differ from the CPU's
        }
        return with_hook({**defaults, **inherited, DIFF: str(file)}, str(suite / STARTUP_FOLDER))


class ValueWriter:
    SUFFIX = ".values"

    def __init__(self, folder: str, events: EventLog, most: int = MOST_VALUES) -> None:
        self.events, self._log, self._count, self._most = events, ProcessLog(folder, self.SUFFIX), 0, most

    def has_room(self, *, is_outermost: bool) -> bool:
        if self._count < self._most:
            return True
        self.events.state(FACT, CUT_SHORT)
        return is_outermost and self._count < 2 * MOST_VALUES

    def write(self, call: Value, role: str, part: str, sketch: Sketch) -> None:
        self._log.append(dict(vars(call), role=role, part=part, sketch=sketch, time=time.monotonic()))
        self._count += 1
