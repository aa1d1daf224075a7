"""Whether an operation has made a NaN, and not just passed one on."""

from __future__ import annotations

from typing import Any

import torch

from harness.capture import Snapshot
from harness.instack.tracing.operation import Operation
from harness.instack.tracing.outcome import has_nan, leaves
from harness.instack.tracing.reference import on_cpu

_NEVER_INITIALISED = ("log_alpha", "out")


class NanWatch:
    def __init__(self) -> None:
        self._overflowed = False
        """A gradient scaler lets float16 gradients overflow, and then skips the step."""

    def is_made_by(self, op: Operation, before: Snapshot, got: list[Any], *, in_backward: bool) -> bool:
        if "amp_update_scale" in op.name:
            self._overflowed = False
        elif in_backward and not self._overflowed:
            self._overflowed = _has_infinity([leaf for leaf in got if getattr(leaf, "dtype", None) == torch.float16])
        if not any(map(has_nan, got[: op.outputs])):
            return False
        if op.gradients and _has_infinity(got[:1]):  # the script may never use that total's gradient
            return False
        call = before.restore(on_cpu)
        unread = [value for name, value in op.named(call).items() if name in _NEVER_INITIALISED]
        inputs = [leaf for leaf in leaves(call) if not any(leaf is value for value in unread)]
        return not any(map(has_nan, inputs)) and not (self._overflowed and _has_infinity(inputs))


def _has_infinity(values: Any) -> bool:
    tensors = [leaf for leaf in leaves(values) if isinstance(leaf, torch.Tensor) and leaf.is_floating_point()]
    return any(bool(torch.isinf(tensor).any()) for tensor in tensors)


def describe_nans(before: Snapshot, got: list[Any]) -> str:
    index, output = next((index, output) for index, output in enumerate(got) if has_nan(output))
    places = torch.isnan(torch.as_tensor(getattr(output, "scores", output)))
    inputs = "infinities, but no NaN" if _has_infinity(before.data) else "no NaN and no infinity"
    return (
        f"output {index}: {int(places.sum())} of {places.numel()} elements are NaN, "
        f"the first at {places.nonzero(as_tuple=False)[0].tolist()}; its inputs hold {inputs}"
    )
