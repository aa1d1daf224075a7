"""Gives a stack's Numba a CUDA compiler (NVVM) that fits it, in place of whichever the machine has.

Numba's built-in CUDA target does not look in wheels, so NVIDIA's are laid out as a toolkit for ``CUDA_HOME``.
That is kept apart from the stack, where it can neither change what resolves nor be caught by an ``as_of`` date.
"""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.common.packages import numbers
from harness.stacks.cache import cached, digest
from harness.stacks.resolving.lock import CondaPin, Pin
from harness.stacks.resolving.torch_builds import ARM, cuda_of
from harness.stacks.uv.command import OFFLINE, Unreachable, source_options, uv

# A driver refuses the PTX of a newer CUDA than its own, and any GPU takes older PTX. So these are early releases.
_CUDA_11, _CUDA_12 = Pin("nvidia-cuda-nvcc-cu11", "11.7.99"), Pin("nvidia-cuda-nvcc-cu12", "12.0.140")
_FIRST_FOR_ARM = {_CUDA_11: Pin(_CUDA_11.name, "11.8.89"), _CUDA_12: Pin(_CUDA_12.name, "12.3.107")}
_FIRST_NUMBA_FOR_CUDA_12 = (0, 57)


def compiler_for(pins: Sequence[Pin]) -> Pin | None:
    """Choose the wheel that has the NVVM. One that the stack has is kept, whether it fits or not."""
    locked = {pin.name: pin for pin in pins}
    if "numba" not in locked or "numba-cuda" in locked:  # numba-cuda finds the wheels of its extras by itself
        return None
    if isinstance(locked["numba"], CondaPin):  # it finds conda's own
        return None
    if own := locked.get(_CUDA_12.name) or locked.get(_CUDA_11.name):
        return own
    compiler = _CUDA_12
    if numbers(locked["numba"].version or "999") < _FIRST_NUMBA_FOR_CUDA_12:
        compiler = _CUDA_11
    if "torch" in locked and (cuda_of(locked["torch"].version or "") or "").startswith(("10.", "11.")):
        compiler = _CUDA_11
    if platform.machine() == ARM:
        return _FIRST_FOR_ARM[compiler]
    return compiler


def with_compiler(pins: Sequence[Pin]) -> tuple[Pin, ...]:
    """List a stack's packages as its results record them."""
    compiler = compiler_for(pins)
    if compiler and compiler not in pins:
        return (*pins, compiler)
    return tuple(pins)


def cuda_home(compiler: Pin, find_links: Sequence[str], say: Callable[[str], None]) -> Path:
    """Install the compiler, with the runtime that Numba asks which GPUs the compiler knows."""
    major = compiler.name.rpartition("-cu")[2]
    series = ".".join((compiler.version or major).split(".")[:2])

    def install(folder: Path) -> None:
        if os.environ.get(OFFLINE):
            raise Unreachable(f"{OFFLINE} is set, and {compiler} has not been fetched")
        say(f"installing CUDA {series}'s compiler for Numba")
        wheels = compiler.requirement, f"nvidia-cuda-runtime-cu{major}=={series}.*"
        options = ["--no-deps", "--only-binary=:all:", "--python", sys.executable, *source_options(find_links)]
        uv("pip", "install", "--target", folder, *wheels, *options)
        (folder / "lib64").symlink_to("nvidia/cuda_runtime/lib")
        (folder / "nvvm").symlink_to("nvidia/cuda_nvcc/nvvm")
        (folder / "nvvm/lib64/libnvvm.so.4").symlink_to("libnvvm.so")  # Numba takes only a name with a number

    return cached("compilers", digest(compiler.requirement), install)
