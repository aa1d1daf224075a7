"""Records each weight before its first use and after each step, its gradients, and the buffers."""

from __future__ import annotations

import dataclasses
import weakref
from typing import Any, Callable, Iterable

import torch

from harness.common.records import recording
from harness.common.records.recording import Value
from harness.instack.watch.diff.tensors import TensorWriter, has_values
from harness.instack.watch.eager import replace_in_eager
from harness.instack.watch.module_names import ModuleNames
from harness.instack.watch.source_line import calling_line

GradientHook = Callable[[torch.Tensor], torch.Tensor]


class WeightRecorder:
    def __init__(self, writer: TensorWriter, names: ModuleNames, disturb: GradientHook | None) -> None:
        """``disturb`` replaces each gradient once that has been recorded."""
        self._writer, self._names, self._disturb = writer, names, disturb
        self._weights: dict[int, Value] = {}
        """Each living parameter that has been recorded, by its id."""
        self._hooked: set[int] = set()
        self._buffers_seen: set[tuple[str, str]] = set()

    def record_new(self, modules: Iterable[torch.nn.Module], file: str | None, line: int | None) -> None:
        """Record the weights that have not been used before, and their gradients from now on."""
        for module in modules:
            for part, weight in vars(module).get("_parameters", {}).items():
                name = self._names.of(module)
                if name and has_values(weight):
                    self._watch(weight, Value(recording.WEIGHT, *name, part, file=file, line=line, is_optional=True))

    def _watch(self, weight: torch.Tensor, value: Value) -> None:
        key = id(weight)
        if key not in self._weights:
            self._weights[key] = value
            weakref.finalize(weight, self._forget, key)
            self._writer.record(value, recording.WEIGHT, value.part, weight)
        if weight.requires_grad and key not in self._hooked:
            self._hooked.add(key)
            value = dataclasses.replace(self._weights[key], is_optional=False)
            weight.register_hook(self._writer.hook(value, recording.WEIGHT_GRADIENT, value.part))
            if self._disturb:
                weight.register_hook(self._disturb)

    def _forget(self, key: int) -> None:
        del self._weights[key]
        self._hooked.discard(key)

    def record_buffers(self, model: torch.nn.Module, call: Value) -> None:
        """Record the buffers that a checkpoint would hold: after a model's first call, and after each in training."""
        if (call.owner, call.module) in self._buffers_seen and not model.training:
            return
        self._buffers_seen.add((call.owner, call.module))
        for module in model.modules():
            for part, buffer in module._buffers.items():
                name = self._names.of(module)
                if name and has_values(buffer) and part not in vars(module).get("_non_persistent_buffers_set", ()):
                    value = Value(recording.BUFFER, *name, file=call.file, line=call.line, is_optional=True)
                    self._writer.record(value, recording.BUFFER, part, buffer)

    def record_step(self, optimizer: torch.optim.Optimizer) -> None:
        file, line = calling_line()
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        stepped = {id(weight): weight for weight in weights}
        for key, value in list(self._weights.items()):
            if key in stepped:
                at_step = dataclasses.replace(value, file=file, line=line, is_optional=False)
                self._writer.record(at_step, recording.UPDATED_WEIGHT, value.part, stepped[key])
        unnamed = Value(recording.UPDATED_WEIGHT, type(optimizer).__name__, file=file, line=line, is_optional=True)
        for index, weight in enumerate(weights):
            if id(weight) not in self._weights and weight.grad is not None:
                self._writer.record(unnamed, recording.UPDATED_WEIGHT, str(index), weight)


def watch_steps(step: Callable[..., Any]) -> None:
    """Make each optimizer call ``step(original, optimizer, ...)``."""

    def watch_optimizer(
        original: Callable[..., None], optimizer: torch.optim.Optimizer, *args: Any, **kwargs: object
    ) -> None:
        original(optimizer, *args, **kwargs)
        kind = type(optimizer)
        if not hasattr(kind.step, "is_recorded"):
            replace_in_eager(kind, "step", step)
            kind.step.is_recorded = True

    replace_in_eager(torch.optim.Optimizer, "__init__", watch_optimizer)
