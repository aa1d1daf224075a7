"""Adds rounding errors to a run, to measure how far a script's own results move under them.

A rounded result is the exact result of slightly different inputs. So the input of each inexact function is moved by a
few units in the last place. That moves its gradient too, and makes all that follows round differently.
"""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from typing import Any, Callable, ContextManager, Sequence

import numpy as np
import torch
from torch import Tensor

from harness.instack.watch.eager import is_plain, replace_in_eager

# Errors are in units in the last place. Sums get several times what two libraries differ by, since a choice that is
# close, such as a ReLU's side or a tie, must tip here whenever it could tip there.
_SUM_ERROR, _FUNCTION_ERROR, _HALF_PRECISION_ERROR = 16, 2, 1
_SUMS = (
    "linear bilinear matmul __matmul__ mm bmm addmm baddbmm einsum scaled_dot_product_attention "
    "conv1d conv2d conv3d conv_transpose1d conv_transpose2d lstm gru rnn_tanh rnn_relu "
    "layer_norm group_norm batch_norm instance_norm softmax log_softmax logsumexp cumsum ctc_loss "
    "stft istft fft ifft rfft irfft"
)
_FUNCTIONS = "exp log log2 log10 log1p sin cos tanh sigmoid pow __pow__ __rpow__ rsqrt erf"
_GRADIENT_ERROR = 1e-5
"""Relative to a gradient's typical element. It is the error that a gradient is always allowed."""
_NOISE_LENGTH = 2**20


class Perturber:
    def __init__(self, seed: int) -> None:
        """A seed and its negative add opposite errors."""
        self._state = np.random.RandomState(abs(seed))
        self._noise = np.sign(seed) * self._state.uniform(-1, 1, _NOISE_LENGTH)
        self._factors: dict[tuple[int, float, torch.dtype, torch.device], Tensor] = {}

    def watch(self) -> None:
        """Add rounding errors from now on."""
        owners = [torch, torch._VF, torch.Tensor, torch.nn.functional, torch.fft]
        for names, error in ((_SUMS, _SUM_ERROR), (_FUNCTIONS, _FUNCTION_ERROR)):
            for owner in owners:
                for name in names.split():
                    if _is_kernel(getattr(owner, name, None), owner):
                        replace_in_eager(owner, name, functools.partial(self._call, error))

    def moved_arguments(self, args: Sequence[Any]) -> tuple[Any, ...]:
        """Move the arguments of code that we cannot get into, such as a compiled model."""
        return tuple(self._moved(argument, _SUM_ERROR) if is_plain(argument) else argument for argument in args)

    def gradient_hook(self) -> Callable[[Tensor], Tensor]:
        """Make a hook that adds to a weight's gradient as much error as it is allowed.

        Adam divides each element by its own size, so an error that is nothing to the gradient decides the step of an
        element near zero. What is allowed in a gradient must be allowed for in the weight that is stepped by it.
        """

        def disturb(gradient: Tensor) -> Tensor:
            if not (is_plain(gradient) and gradient.is_floating_point()):
                return gradient
            typical = gradient.detach().float().norm() / math.sqrt(max(1, gradient.numel()))
            error = gradient.detach().sign().abs_()  # zeros stay
            return error.mul_(self._like(gradient, 0, _GRADIENT_ERROR)).mul_(typical).add_(gradient)

        return disturb

    def _call(self, error: int, original: Callable[..., object], *args: object, **kwargs: object) -> object:
        for index, argument in enumerate(args):
            if is_plain(argument):
                return original(*args[:index], self._moved(argument, error), *args[index + 1 :], **kwargs)
        return original(*args, **kwargs)

    def _moved(self, tensor: Tensor, error: int) -> Tensor:
        if not tensor.is_floating_point():
            return tensor
        precision = torch.finfo(tensor.dtype)
        if precision.bits < 32:
            error = _HALF_PRECISION_ERROR
        return tensor * self._like(tensor, 1, precision.eps * error)

    def _like(self, tensor: Tensor, middle: int, step: float) -> Tensor:
        """Give numbers of this tensor's shape and type that are up to ``step`` away from ``middle``."""
        kind, size = (middle, step, tensor.dtype, tensor.device), tensor.numel()
        if kind not in self._factors:
            with _outside_inference_mode():  # or autograd could not use them later
                self._factors[kind] = torch.from_numpy(middle + step * self._noise).to(tensor.device, tensor.dtype)
        start = self._state.randint(_NOISE_LENGTH // 2)
        factors = self._factors[kind][start : start + size]
        if len(factors) < size:
            factors = factors.repeat(size // len(factors) + 1)[:size]
        return factors.view(tensor.shape)


def _outside_inference_mode() -> ContextManager[object]:
    if hasattr(torch, "inference_mode"):
        return torch.inference_mode(False)
    return contextlib.nullcontext()


def _is_kernel(function: object, owner: object) -> bool:
    """Leave out torch's functions in Python. They call a kernel in turn, and TorchScript compiles their source."""
    is_python = hasattr(function, "__code__") and not hasattr(function, "__wrapped__")
    return callable(function) and (owner is torch.Tensor or not is_python)


def perturb_transducer_gradients(seed: int) -> None:
    """Add the error that k2's RNN-T recursion makes on a GPU, and that no change of its input brings out on a CPU.

    The two ways into a cell have shares that are exponentials of differences of scores. The CPU makes them add up to 1.
    The GPU does not, so that an utterance's whole gradient is off by the rounding of its total score.
    """
    state = np.random.RandomState(abs(seed))

    def backward(
        original: Callable[..., object],
        px: Tensor,
        py: Tensor,
        boundary: Tensor | None,
        scores: Tensor,
        gradient: Tensor,
    ) -> object:
        ends = (-1, -1)
        if boundary is not None:
            ends = (boundary[:, 2], boundary[:, 3])
        totals = scores[(torch.arange(len(scores), device=scores.device), *ends)]
        # Rounding is off by up to half a unit, and so by a quarter on average.
        error = torch.finfo(scores.dtype).eps / 4 * totals.masked_fill(~torch.isfinite(totals), 0)
        signs = gradient.new_tensor(np.sign(seed) * state.choice([-1, 1], len(scores)))
        return original(px, py, boundary, scores, gradient * (1 + error * signs))

    replace_in_eager(sys.modules["_k2"], "mutual_information_backward", backward)
