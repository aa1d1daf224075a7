"""Prepares a target's device inside its process, and tells whether the device is still usable."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import os
import sys
import warnings
from typing import Any, Iterator, Sequence

from harness.common.errors import NotRun
from harness.common.records.target import CURRENT_0, Target
from harness.common.system.cuda import has_code_for, why_not_on
from harness.instack.pipeline.place import Place, WrongDevice

_CACHED_BYTES = 2**31
_gpus_in_use: set[int] = set()


@contextlib.contextmanager
def entered(target: Target, needs: Sequence[str]) -> Iterator[Place]:
    """Compute on the target, or raise :class:`NotRun` with the reason that it cannot be done."""
    if target.device == "fake-device":
        registration = getattr(_import("torch").utils, "backend_registration", None)
        if not hasattr(registration, "_setup_privateuseone_for_python_backend"):
            raise NotRun("this torch has no Python devices")
        with _import("harness.instack.plugin.fake_device").active() as device:
            yield Place(device)
    elif target.gpu_index is not None:
        with _on_gpu(target, target.gpu_index, needs):
            yield _with_precision(target.device, target.precision)
    else:
        yield _with_precision("cpu", target.precision)
    synchronize()
    release_memory()


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise NotRun(f"{error.name} is not installed") from error


@contextlib.contextmanager
def _on_gpu(target: Target, index: int, needs: Sequence[str]) -> Iterator[None]:
    torch = _torch_for_gpu(index)
    if "k2" in needs and not getattr(_import("k2"), "with_cuda", True):
        raise NotRun("this k2 is a CPU build")
    if target.precision in ("tf32", "bf16") and torch.cuda.get_device_capability(index) < (8, 0):
        raise NotRun(f"{target.precision} needs compute capability 8.0")
    torch.cuda.set_device(0 if target.mode == CURRENT_0 else index)
    _gpus_in_use.add(index)
    # From torch 1.7, TF32 is on by default in places, and has a thousand times the error of fp32.
    if hasattr(torch.backends.cuda, "matmul"):
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = target.precision == "tf32"
    before = _allocations(torch, index)
    yield
    if "torch" in needs and before is not None and _allocations(torch, index) == before:
        raise WrongDevice(f"the work was meant for {target.device}, but nothing was allocated there")


def _allocations(torch: Any, index: int) -> int | None:
    """How many there have been, where the allocator counts them."""
    settings = os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "") + os.environ.get("PYTORCH_ALLOC_CONF", "")
    if "cudaMallocAsync" in settings or os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):
        return None
    return int(torch.cuda.memory_stats(index).get("allocation.all.allocated", 0))


@functools.lru_cache(maxsize=None)
def _torch_for_gpu(index: int) -> Any:
    torch = _import("torch")
    if not torch.version.cuda:
        raise NotRun("this torch is a CPU build")
    if not torch.cuda.is_available():
        raise NotRun(f"torch's CUDA {torch.version.cuda} cannot start on this driver")
    capability = torch.cuda.get_device_capability(index)
    name = "{}.{}".format(*capability)
    # Old releases do not say what they were built for, but their CUDA sets a limit.
    built = torch.cuda.get_arch_list() if hasattr(torch.cuda, "get_arch_list") else []
    fits = has_code_for(built, capability) if built else not why_not_on(torch.version.cuda, name, None)
    if not fits:
        raise NotRun(f"this torch has no code for compute capability {name}")
    return torch


@functools.lru_cache(maxsize=None)
def _with_precision(device: str, precision: str) -> Place:
    """A feature test: where autocast lacks a type it raises, or warns and computes in fp32."""
    place = Place(device, precision)
    if precision in ("fp16", "bf16"):
        torch = _import("torch")
        with contextlib.suppress(AssertionError, RuntimeError, TypeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ones = torch.ones(2, 2, device=device)
            with place.autocast():
                if torch.mm(ones, ones).dtype == place.half:
                    return place
        raise NotRun(f"this torch has no {precision} autocast on {device}")
    return place


def synchronize() -> None:
    """CUDA reports errors late. This makes them surface in the case that caused them."""
    torch = sys.modules.get("torch")
    if torch and hasattr(torch, "cuda") and torch.cuda.is_initialized():
        torch.cuda.synchronize()
        for index in _gpus_in_use:
            torch.cuda.synchronize(index)


def release_memory() -> None:
    """After a large input, since other workers share the GPU."""
    torch = sys.modules.get("torch")
    with contextlib.suppress(RuntimeError):  # a poisoned context
        if torch and any(torch.cuda.memory_reserved(index) > _CACHED_BYTES for index in _gpus_in_use):
            gc.collect()
            torch.cuda.empty_cache()


def is_poisoned() -> bool:
    """After an assert or an illegal address on the device, every later CUDA call fails."""
    try:
        synchronize()
    except RuntimeError:
        return True
    return False


if __name__ == "__main__":  # can this stack use the GPU with this index?
    try:
        _torch_for_gpu(int(sys.argv[1]))
    except NotRun as reason:
        sys.exit(str(reason))
