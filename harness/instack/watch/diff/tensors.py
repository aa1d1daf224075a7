"""Finds the tensors in a call's arguments or its result, and writes their sketches."""

from __future__ import annotations

import dataclasses
from typing import Callable, Iterable, Iterator, Mapping

import numpy as np
import torch

from harness.common.compare.sketch import BLOCK, Sketch, sketch_blocks
from harness.common.records.activity import INSIDE, UNREAD, EventLog
from harness.common.records.recording import ACTIVATIONS, RecordingConfig, Value, ValueWriter
from harness.instack.arrays import as_data
from harness.instack.watch.diff.meter import Meter
from harness.instack.watch.eager import is_capturing, is_plain

_DEEPEST = 4
"""Tensors are looked for through this many levels of containers, which may hold themselves."""


class TensorWriter(ValueWriter):
    def __init__(self, config: RecordingConfig, events: EventLog, meter: Meter) -> None:
        super().__init__(config.folder, events, config.most_values)
        self.meter = meter

    def record(self, call: Value, role: str, part: str, tensor: torch.Tensor) -> None:
        if not self.has_room(is_outermost=call.caller is None and role in ACTIVATIONS):
            return
        try:
            sketch = sketch_tensor(tensor)
        except (RuntimeError, TypeError):  # as under vmap, or for a type that NumPy lacks
            self.events.state(UNREAD, call.module or call.owner, INSIDE * (call.caller is not None))
        else:
            self.write(call, role, part, sketch)

    def hook(self, call: Value, role: str, part: str) -> Callable[[torch.Tensor | None], None]:
        """Make a hook that records a gradient."""

        def record(gradient: torch.Tensor | None) -> None:
            if gradient is not None and not is_capturing():
                with self.meter.paused():
                    self.record(call, role, part, gradient)

        return torch.utils.hooks.unserializable_hook(record)


def sketch_tensor(tensor: torch.Tensor) -> Sketch:
    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    elif tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    elif not is_plain(tensor):
        tensor = tensor.as_subclass(torch.Tensor)
    flat, shape, dtype = tensor.reshape(-1), tuple(tensor.shape), str(tensor.dtype)[len("torch.") :]
    if flat.numel() <= BLOCK:
        return _latest.sketch(as_data(flat), shape, dtype)
    with np.errstate(all="ignore"):
        return sketch_blocks(map(as_data, flat.split(BLOCK)), shape, dtype)


class _LatestSketch:
    """Sketches the same bytes only once in a row. Most layers' outputs are at once the next one's input."""

    def __init__(self) -> None:
        self._known: tuple[object, Sketch] | None = None

    def sketch(self, values: np.ndarray, shape: tuple[int, ...], dtype: str) -> Sketch:
        known, content = self._known, (shape, dtype, values.tobytes())
        if not known or known[0] != content:
            with np.errstate(all="ignore"):
                known = self._known = content, sketch_blocks([values], shape, dtype)
        return known[1]


_latest = _LatestSketch()


def has_values(tensor: object) -> bool:
    return isinstance(tensor, torch.Tensor) and not ("Uninitialized" in type(tensor).__name__ or tensor.is_meta)


def tensors_in(node: object, place: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    """Find the tensors in a module's arguments or its result, each with the keys that lead to it."""
    if has_values(node):
        yield place, node
        return
    if isinstance(node, Mapping):
        items: Iterable[tuple[object, object]] = node.items()
    elif isinstance(node, (tuple, list)):
        items = enumerate(node)
    elif dataclasses.is_dataclass(node) and not isinstance(node, type):
        items = ((field.name, getattr(node, field.name, None)) for field in dataclasses.fields(node))
    else:
        return
    if place.count("/") < _DEEPEST:
        for key, item in items:
            yield from tensors_in(item, f"{place}/{key}" if place else str(key))
