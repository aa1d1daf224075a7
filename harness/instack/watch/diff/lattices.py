"""Records the lattices that k2 makes, and takes the random numbers out of its activation functions."""

from __future__ import annotations

import functools
from typing import Any, Callable

import k2
import numpy as np
import torch
from torch import Tensor

from harness.common.compare.sketch import lattice_totals, sketch_array
from harness.common.records.activity import REPLACED
from harness.common.records.recording import LATTICE, Value
from harness.instack.arrays import as_data
from harness.instack.watch.diff.authors import script_is_calling
from harness.instack.watch.diff.layers import LayerRecorder
from harness.instack.watch.eager import replace_in_eager
from harness.instack.watch.k2_calls import k2_functions
from harness.instack.watch.source_line import calling_line


def watch(recorder: LayerRecorder) -> None:
    for entry in k2_functions():
        if entry.declares_fsa_result:
            replace_in_eager(entry.owner, entry.attribute, functools.partial(_recorded, recorder, f"k2.{entry.name}"))
    for name in ("swoosh_l", "swoosh_r"):
        if hasattr(k2, f"{name}_forward_and_deriv"):
            replace_in_eager(k2, name, functools.partial(_swoosh, recorder, getattr(k2, f"{name}_forward_and_deriv")))


def _recorded(
    recorder: LayerRecorder, name: str, original: Callable[..., Any], *args: object, **kwargs: object
) -> object:
    result = original(*args, **kwargs)
    fsa = result
    if isinstance(result, tuple):  # arc maps follow
        fsa = result[0]
    # An FSA with cycles is a decoding graph. It may be huge, and shows in the lattices that are made from it.
    is_lattice = isinstance(fsa, k2.Fsa) and fsa.properties & k2.fsa_properties.TOPSORTED_AND_ACYCLIC
    if is_lattice and recorder.writer.has_room(is_outermost=recorder.running_module is None):
        file, line = calling_line()
        call = Value(
            LATTICE, name, caller=recorder.running_module, file=file, line=line, is_optional=not script_is_calling()
        )
        with recorder.writer.meter.paused(), np.errstate(all="ignore"):
            for part, totals in lattice_totals(as_data(fsa)):
                recorder.writer.write(call, LATTICE, part, sketch_array(totals))
    return result


class _ExactSwoosh(torch.autograd.Function):
    @staticmethod
    def forward(
        context: torch.autograd.function.FunctionCtx,
        x: Tensor,
        forward_and_derivative: Callable[[Tensor], tuple[Tensor, Tensor]],
    ) -> Tensor:
        y, derivative = forward_and_derivative(x)
        context.save_for_backward(derivative)
        return y

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * context.saved_tensors[0], None


def _swoosh(
    recorder: LayerRecorder,
    exact: Callable[[Tensor], tuple[Tensor, Tensor]],
    original: Callable[..., Any],
    x: Tensor,
    dropout_prob: float = 0,
) -> Tensor:
    """Use k2's kernel that keeps the derivative whole. The usual one rounds it to 8 bits at random."""
    if not x.requires_grad:
        return original(x, dropout_prob)
    recorder.writer.events.state(REPLACED, "k2's swoosh, by one that keeps its whole derivative")
    return torch.dropout(_ExactSwoosh.apply(x, exact), dropout_prob, True)
