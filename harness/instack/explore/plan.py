"""Divides exploring into slices, each of which is one case."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from harness.common.packages import numbers
from harness.common.records.finding import COMPILE, EAGER, EXPORT, NUMBA, ONNX, QUANTIZED, SCRIPT, TIMED
from harness.common.system.inventory import installed_packages, is_installed


class _Mode(NamedTuple):
    trials: int
    """In one slice. At ``standard`` each mode has one slice, and all of them take about a minute."""
    share: float
    """Of the time that ``--explore`` gives."""
    needs: tuple[str, ...] = ("torch",)
    since: str = "1.12"
    """The first torch that has the mode, and the calls with which a trial is written."""


MODES = {
    EAGER: _Mode(5500, 30),
    COMPILE: _Mode(12, 56, since="2.0"),
    SCRIPT: _Mode(150, 4),
    EXPORT: _Mode(15, 4, since="2.1"),
    QUANTIZED: _Mode(400, 1.5),
    ONNX: _Mode(100, 4, ("torch", "onnx", "onnxruntime")),
    NUMBA: _Mode(3, 10, ("numba",)),
}
ON_GPUS = (EAGER, COMPILE)
_SLICES_AT_DEEP = 10
_LONGEST_SLICE = 60


@dataclass(frozen=True)
class Slice:
    mode: str
    number: int
    trials: float = math.inf
    seconds: float = math.inf

    @property
    def is_timed(self) -> bool:
        return self.seconds < math.inf

    @property
    def id(self) -> str:
        if self.is_timed:
            return f"{self.mode}{TIMED}{self.number}"
        return f"{self.mode}-{self.number}"


@functools.lru_cache(maxsize=None)
def why_unavailable(mode: str) -> str | None:
    for module in MODES[mode].needs:
        if not is_installed(module):
            return f"{module} is not installed"
    version = installed_packages().get("torch")
    if "torch" in MODES[mode].needs and version and numbers(version) < numbers(MODES[mode].since):
        return f"it needs torch {MODES[mode].since}"
    return None


def fixed_slices() -> list[Slice]:
    """List the slices that are the same on every run with one seed. The first of each mode belongs to ``standard``."""
    return [Slice(name, number, mode.trials) for number in range(_SLICES_AT_DEEP) for name, mode in MODES.items()]


def timed_slices(minutes: float, workers: int, gpus: int) -> list[Slice]:
    """Share some minutes among the modes that the stack has, for each of the processes that run cases side by side."""
    shares = {name: mode.share for name, mode in MODES.items() if not why_unavailable(name)}
    total = sum(share * (1 + gpus * (name in ON_GPUS)) for name, share in shares.items())
    slices = []
    for name, share in shares.items():
        seconds = 60 * minutes * share / total
        count = math.ceil(seconds / _LONGEST_SLICE)
        slices += [Slice(name, number, seconds=seconds / count) for number in range(count * workers)]
    return slices
