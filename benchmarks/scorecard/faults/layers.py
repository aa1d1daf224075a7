"""Faults in torch's layers and optimiser, and in Numba."""

from __future__ import annotations

from typing import Any

from benchmarks.scorecard.registry import after, fault, in_bfloat16_autocast, instead_of, with_gradient

_CONFORMER = ("encoder", "streaming-encoder", "backward", "k2-backward")


@fault("features")
def hann_window_is_symmetric() -> None:
    """A changed default."""
    import torch

    instead_of(torch, "hann_window")(lambda real, size, **options: real(size, periodic=False, **options))


@fault(*_CONFORMER, "attention-decoder")
def attention_sees_one_frame_of_padding() -> None:
    """Its mask is off by one."""
    import torch

    @instead_of(torch.nn.MultiheadAttention, "forward")
    def _(real: Any, *args: Any, key_padding_mask: Any, **options: Any) -> Any:
        return real(*args, key_padding_mask=key_padding_mask & key_padding_mask.roll(1, 1), **options)


@fault(*_CONFORMER)
def glu_backward_is_one_percent_off() -> None:
    """The forward pass is right."""
    from torch.nn import functional

    after(functional, "glu", lambda output: with_gradient(output, lambda grad: grad * 1.01))


@fault("backward", "k2-backward")
def batch_norm_uses_the_wrong_momentum() -> None:
    """Training looks right, and decoding later does not."""
    from torch.nn import functional

    instead_of(functional, "batch_norm")(lambda real, *args: real(*args[:6], 0.01, *args[7:]))


@fault("heads", "attention-decoder", *_CONFORMER)
def linear_drops_its_bias_in_bfloat16() -> None:
    """Only under autocast."""
    import torch

    @instead_of(torch.nn.functional, "linear")
    def _(real: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        return real(x, weight, None if in_bfloat16_autocast() else bias)


@fault("lstm-predictor")
def lstm_forgets_the_cell_state_that_it_is_given() -> None:
    """Whole sequences are right, and decoding a token at a time is not."""
    import torch

    @instead_of(torch.nn.LSTM, "forward")
    def _(real: Any, lstm: Any, x: Any, state: Any = None) -> Any:
        return real(lstm, x, state and (state[0], state[1] * 0))


@fault("optimizer", "training-loop")
def clipping_uses_the_largest_element() -> None:
    """The wrong norm."""
    import torch

    instead_of(torch.nn.utils, "clip_grad_norm_")(lambda real, parameters, most: real(parameters, most, float("inf")))


@fault("specaugment", "numba-rnnt-loss", on_gpu=False)
def njit_fast_math_assumes_no_infinities() -> None:
    """``logaddexp`` of minus infinity goes wrong."""
    import numba
    import numpy

    real = numba.njit

    @real
    def careless(a: float, b: float) -> float:
        return a + numpy.log1p(numpy.exp(b - a))

    def njit(function: Any = None, **options: Any) -> Any:
        if "logaddexp" in getattr(getattr(function, "__code__", None), "co_names", ()):
            shim = type(numpy)("numpy")
            vars(shim).update(vars(numpy), logaddexp=careless)
            function = type(function)(function.__code__, {**function.__globals__, "np": shim})
        return real(function, **options) if function else real(**options)

    numba.njit = njit


@fault("numba-rnnt-loss", on_gpu=False)
def syncthreads_does_nothing() -> None:
    """In the simulator, where the threads then race."""
    from numba import config

    if config.ENABLE_CUDASIM:
        from numba.cuda.simulator.kernelapi import FakeCUDAModule

        FakeCUDAModule.syncthreads = lambda self: None


@fault(
    "ctc-loss",
    "ctc-loss-cudnn",
    "ctc-loss-arguments",
    "k2-ctc-loss",
    "k2-mmi-loss",
    "label-smoothing",
    "numba-rnnt-loss",
)
def log_softmax_ignores_strides() -> None:
    """It reads a tensor in Fortran order as if it were contiguous."""
    import torch

    @instead_of(torch.Tensor, "log_softmax")
    def _(real: Any, tensor: Any, dim: int) -> Any:
        if tensor.is_leaf and not tensor.is_contiguous():
            tensor = tensor.permute(*reversed(range(tensor.dim()))).reshape(tensor.shape)
        return real(tensor, dim)
