"""Knows whether a backward pass is running. A module that is called during one is being recomputed."""

from __future__ import annotations

import threading
from typing import Callable, ContextManager

import torch

from harness.instack.watch.eager import replace_in_eager

_callers: list[threading.Thread] = []


def watch(around: Callable[[], ContextManager[None]]) -> None:
    """Run each backward pass inside ``around()``."""

    def differentiate(original: Callable[..., object], *args: object, **kwargs: object) -> object:
        _callers.append(threading.current_thread())
        try:
            with around():
                return original(*args, **kwargs)
        finally:
            _callers.remove(threading.current_thread())

    for name in ("backward", "grad"):
        replace_in_eager(torch.autograd, name, differentiate)


def is_running() -> bool:
    if not _callers:
        return False
    thread = threading.current_thread()
    return thread in _callers or type(thread).__name__ == "_DummyThread"  # a GPU's pass has a thread of torch's own
