"""A torch device written in Python. It computes on the CPU, and is as strict as CUDA about placement.

It finds tensors made on the wrong device. It says nothing about any GPU's kernels.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Iterator

import torch

from harness.common.errors import NotRun
from harness.instack.pipeline.place import WrongDevice

NAME = "fake"


@contextlib.contextmanager
def active() -> Iterator[str]:
    """While this is entered, the device that it names exists."""
    _register()
    from harness.instack.plugin.fake_tensor import Dispatch, WholeLayers

    dispatch = Dispatch()
    # The autograd engine would want a thread, and streams, for the device.
    with torch.autograd.set_multithreading_enabled(False), dispatch, WholeLayers():
        yield f"{NAME}:0"
    if not dispatch.operations:
        raise WrongDevice("the work was meant for the fake device, but nothing ran there")


@functools.lru_cache(maxsize=None)
def _register() -> None:
    registration: Any = getattr(torch.utils, "backend_registration", None)
    if not hasattr(registration, "_setup_privateuseone_for_python_backend"):
        raise NotRun("this torch has no Python devices")
    registration._setup_privateuseone_for_python_backend(NAME)
