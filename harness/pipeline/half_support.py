"""Feature tests for layers that a CPU can run in half precision only with some torches and instructions."""

from __future__ import annotations

import torch
from torch import nn

from harness.errors import NotRun
from harness.pipeline.place import Place


def _require(on: Place, layer: nn.Module) -> None:
    """Forward, and backward too unless gradients are off."""
    if on.half is None or on.device != "cpu":
        return
    try:
        with on.autocast():
            output = layer(nn.Linear(2, 2)(torch.zeros(1, 1, 2)))
        if torch.is_grad_enabled():
            (output[0] if isinstance(output, tuple) else output).sum().backward()
    except RuntimeError as error:
        raise NotRun(f"this torch cannot run {type(layer).__name__} in {on.precision} on this CPU") from error


def require_lstm(on: Place) -> None:
    _require(on, nn.LSTM(2, 2))


def require_layer_norm(on: Place) -> None:
    _require(on, nn.LayerNorm(2))
