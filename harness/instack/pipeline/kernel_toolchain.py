"""Runs Numba's real dispatcher and compiler, which the simulator hides and which need no GPU."""

from __future__ import annotations

import re
from typing import Any

import numba
from numba import cuda, float32, int32, int64

from harness.common.errors import NotRun
from harness.instack.pipeline.numba_rnnt import gradient_kernel, wavefront_kernel
from harness.instack.pipeline.place import Place
from harness.instack.pipeline.spec_augment import mask_kernel

# By name, since they move between releases. Any other failure on an empty kernel is a broken compiler.
_TOOLKIT_ERRORS = r"(Cuda|Nvvm)SupportError|CudaRuntimeAPIError|DynamicLibNotFoundError|OSError"
_RNNT = (float32[:, :, :, ::1], int64[::1], int64[:, ::1], int64[::1], float32[:, :, :, ::1])
_KERNELS = {
    "mask": (mask_kernel, (float32[:, :, ::1], int64[::1], int32[:, :, ::1], int32[:, :, ::1])),
    "wavefront": (wavefront_kernel, _RNNT),
    "gradient": (gradient_kernel, (*_RNNT, float32[:, :, :, ::1])),
}


def configure(on: Place, grid: Any, block: Any) -> list[Any]:
    """Give the launch shape that the real dispatcher makes of a subscript, for each kernel."""
    # Numba 0.54 and 0.55 would ask the driver whether the grid is too small.
    numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
    launches = [kernel[grid, block, 0, 0] for kernel, _ in _KERNELS.values()]
    return [(tuple(launch.griddim), tuple(launch.blockdim)) for launch in launches]


def compile_to_ptx(on: Place) -> dict[str, Any]:
    """Compile each kernel, and tell whether its PTX stores to memory and whether it waits at a barrier."""
    from numba.cuda.cudadrv import nvvm

    if not nvvm.is_available():
        raise NotRun("Numba finds no NVVM")
    try:
        cuda.compile_ptx(lambda: None, (), cc=(7, 5))
    except Exception as error:
        if not re.match(_TOOLKIT_ERRORS, type(error).__name__):
            raise
        raise NotRun(f"this Numba needs a CUDA runtime or a driver to compile ({type(error).__name__})") from error
    compiled = {
        name: cuda.compile_ptx(kernel.py_func, types, cc=(7, 5))[0] for name, (kernel, types) in _KERNELS.items()
    }
    return {
        name: {
            "stores": bool(re.search(r"\bst(\.global)?\.[fbu]32", ptx)),
            "waits": bool(re.search(r"bar(rier)?\.sync", ptx)),
        }
        for name, ptx in compiled.items()
    }
