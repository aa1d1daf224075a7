"""Launches Numba CUDA kernels on torch's own memory and stream."""

from __future__ import annotations

import sys
from typing import Any

import torch
from numba import config, cuda

from harness.common.errors import NotRun


def runs_kernels(tensor: torch.Tensor) -> bool:
    """Tell whether this tensor goes to the CUDA kernel, real or simulated, and not to its CPU version."""
    return bool(tensor.is_cuda or config.ENABLE_CUDASIM)


def launch(kernel: Any, grid: tuple[int, ...], block: int, *tensors: torch.Tensor) -> None:
    if config.ENABLE_CUDASIM:
        # The simulator spins while it waits for its threads, which then get a turn only this often.
        sys.setswitchinterval(1e-4)
        kernel[grid, block](*(tensor.detach().numpy() for tensor in tensors))
        return
    device = tensors[0].device
    if not cuda.is_available():
        raise NotRun("Numba finds no CUDA driver or no NVVM: install a toolkit, or numba-cuda's extras")
    with cuda.gpus[device.index], torch.cuda.device(device):
        stream = cuda.external_stream(torch.cuda.current_stream(device).cuda_stream)
        kernel[grid, block, stream](*(cuda.as_cuda_array(tensor.detach()) for tensor in tensors))
