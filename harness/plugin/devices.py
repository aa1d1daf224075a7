"""Inside a target's process: whether its device can be used, and whether it still can."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, Sequence

from harness.errors import NotRun
from harness.pipeline.place import Place
from harness.records.target import Target


def enter(target: Target, needs: Sequence[str]) -> Place:
    """Make the process ready to compute on the target, or say why it cannot be."""
    if target.gpu_index is None:
        return Place("cpu")
    torch = _torch_for_gpu(target.gpu_index)
    if "k2" in needs and not getattr(importlib.import_module("k2"), "with_cuda", True):
        raise NotRun("this k2 is a CPU build")
    torch.cuda.set_device(target.gpu_index)
    # TF32 is on by default in places, and has a thousand times the error of fp32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    return Place(target.device)


@functools.lru_cache(maxsize=None)
def _torch_for_gpu(index: int) -> Any:
    try:
        import torch
    except ModuleNotFoundError as error:
        raise NotRun("torch is not installed") from error

    if not torch.version.cuda:
        raise NotRun("this torch is a CPU build")
    if not torch.cuda.is_available():
        raise NotRun(f"torch's CUDA {torch.version.cuda} cannot start on this driver")
    capability = torch.cuda.get_device_capability(index)
    built = torch.cuda.get_arch_list()
    if built and not has_code_for(built, capability):
        raise NotRun("this torch has no code for compute capability {}.{}".format(*capability))
    return torch


def has_code_for(architectures: Sequence[str], capability: tuple[int, int]) -> bool:
    """Machine code (``sm_86``) runs on later GPUs of its generation, and PTX on all later ones."""
    for architecture in architectures:
        kind, _, number = architecture.partition("_")
        built = divmod(int(number.rstrip("af")), 10)
        if built <= capability and (kind == "compute" or built[0] == capability[0]):
            return True
    return False


def synchronize() -> None:
    """CUDA reports errors late. This makes them surface in the case that caused them."""
    torch = sys.modules.get("torch")
    if torch and hasattr(torch, "cuda") and torch.cuda.is_initialized():
        torch.cuda.synchronize()


def is_poisoned() -> bool:
    """After an assert or an illegal address on the device, every later CUDA call fails."""
    try:
        synchronize()
    except RuntimeError:
        return True
    return False


if __name__ == "__main__":  # can this stack use the target named?
    try:
        enter(Target.named(sys.argv[1]), ())
    except NotRun as reason:
        sys.exit(str(reason))
