"""Puts together all that watches torch and k2 in one process."""

from __future__ import annotations

import sys
from typing import Any, Callable

import torch

from harness.common.records.activity import FACT, USED_GPU, USED_TORCH, EventLog
from harness.common.records.recording import RecordingConfig
from harness.instack.watch.diff import random_numbers, rounding
from harness.instack.watch.diff.compiled import Arguments, CompiledCalls
from harness.instack.watch.diff.exports import ExampleKeeper
from harness.instack.watch.diff.layers import LayerRecorder
from harness.instack.watch.diff.meter import Meter
from harness.instack.watch.diff.own_draws import OwnDraws
from harness.instack.watch.diff.tensors import TensorWriter
from harness.instack.watch.diff.weights import WeightRecorder, watch_steps
from harness.instack.watch.module_names import ModuleNames


class TorchObserver:
    def __init__(self, settings: dict[str, Any], events: EventLog) -> None:
        self._config = config = RecordingConfig(**settings)
        events.state(FACT, USED_TORCH)
        torch.cuda._lazy_call(lambda: events.state(FACT, USED_GPU))
        names, disturb = ModuleNames(), None
        self._meter, self._perturber = Meter(events, names, is_on=config.is_timed), None
        if config.perturbation:
            self._perturber = rounding.Perturber(config.perturbation)
            self._perturber.watch()
            disturb = torch.utils.hooks.unserializable_hook(self._perturber.gradient_hook())
        writer = TensorWriter(config, events, self._meter)
        self._weights = WeightRecorder(writer, names, disturb)
        self._layers = LayerRecorder(writer, names, self._weights, config)
        self.examples = ExampleKeeper(config.folder, self._layers.examples.values)

        own_draws = OwnDraws(writer)
        random_numbers.make_portable(own_draws)
        names.watch()
        # Each of these goes around the one before.
        CompiledCalls(events, self._before_compiled_code).watch()
        self._meter.watch()
        watch_steps(self._step)
        if not config.only_times:
            random_numbers.make_dropout_portable(own_draws)
            self._layers.watch()
            self.examples.watch_torchscript()
            if "torch.onnx" in sys.modules:
                self.examples.watch_onnx(sys.modules["torch.onnx"])

    def watch_k2(self) -> None:
        from harness.instack.watch.diff import lattices

        if self._config.perturbation:
            rounding.perturb_transducer_gradients(self._config.perturbation)
        if not self._config.only_times:
            lattices.watch(self._layers)

    def _before_compiled_code(self, args: Arguments) -> Arguments:
        if not self._config.only_times:
            self._layers.before_compiled_code()
        if self._perturber:  # it cannot get inside
            return self._perturber.moved_arguments(args)
        return args

    def _step(
        self, original: Callable[..., Any], optimizer: torch.optim.Optimizer, *args: Any, **kwargs: object
    ) -> Any:
        if any(map(callable, (*args, *kwargs.values()))):  # its closure runs the whole model
            result = original(optimizer, *args, **kwargs)
        else:
            with self._meter.measuring(f"{type(optimizer).__name__}.step", ""):
                result = original(optimizer, *args, **kwargs)
        if not self._config.only_times:
            self._weights.record_step(optimizer)
        return result
