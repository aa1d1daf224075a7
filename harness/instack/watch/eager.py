"""Keeps an observer to eager code and ordinary tensors, and out of the graphs that torch makes."""

from __future__ import annotations

import contextlib
import threading
from typing import Callable, Iterator

import torch

from harness.instack.watch.patching import Replacement, replace

_is_compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)


class _Thread(threading.local):
    compiled_calls = 0


_thread = _Thread()


def is_capturing() -> bool:
    """Say whether torch is tracing or compiling the running code, or may compile whatever that calls."""
    return _is_compiling() or _thread.compiled_calls > 0 or torch.jit.is_tracing()


@contextlib.contextmanager
def compiled_call() -> Iterator[None]:
    _thread.compiled_calls += 1
    try:
        yield
    finally:
        _thread.compiled_calls -= 1


def replace_in_eager(owner: object, name: str, replacement: Replacement) -> None:
    """Replace a function, except while torch traces or compiles."""
    replace(owner, name, replacement, unless=is_capturing)


def is_plain(value: torch.Tensor) -> bool:
    """Say whether this is a dense tensor that has values."""
    if type(value) is not torch.Tensor and not isinstance(value, torch.nn.Parameter):
        return False
    is_lazy = "Uninitialized" in type(value).__name__
    is_special = is_lazy or value.is_meta or value.is_quantized or getattr(value, "is_nested", False)
    return not is_special and value.layout == torch.strided
