"""Records the random numbers that torch itself would have drawn, to show whether a seeded run reproduces."""

from __future__ import annotations

import collections
from typing import Callable

import torch

from harness.common.records.activity import REPLACED
from harness.common.records.recording import DRAW, Value
from harness.instack.watch.diff import backward
from harness.instack.watch.diff.tensors import TensorWriter
from harness.instack.watch.source_line import calling_line

_REPEATS = 2
"""A function is sampled this often for each shape and layout, since these choose its kernel."""
_MOST_SAMPLES = 2000


class OwnDraws:
    def __init__(self, writer: TensorWriter) -> None:
        self._writer = writer
        self._samples: collections.Counter[object] = collections.Counter()
        self._drawn: collections.Counter[int] = collections.Counter()
        """How many numbers have been drawn since each seed was set."""

    def replaced(self, what: str) -> None:
        self._writer.events.state(REPLACED, what)

    def add(self, name: str, like: torch.Tensor, seed: int, is_first: bool, draw: Callable[[], torch.Tensor]) -> None:
        """Count a draw of this size from a seed, and now and then record the numbers that ``draw`` gives."""
        self.replaced("torch's random numbers")
        if backward.is_running():
            return
        if is_first:
            self._drawn[seed] = 0
        kind = name, like.shape, like.stride(), like.dtype
        if self._samples[kind] < _REPEATS and len(self._samples) < _MOST_SAMPLES:
            self._samples[kind] += 1
            with self._writer.meter.paused():
                file, line = calling_line()
                call = Value(DRAW, name, text=[str(self._drawn[seed])], file=file, line=line)
                self._writer.record(call, DRAW, str(like.numel()), draw())
        self._drawn[seed] += like.numel()
