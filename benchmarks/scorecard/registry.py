"""Declaring a fault, and the ways to damage a library that several faults share."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

Fault = Callable[[], None]


def fault(*stages: str) -> Callable[[Fault], Fault]:
    """``stages`` are those that call what the fault breaks: a failure in any of them pins it."""

    def declare(function: Fault) -> Fault:
        function.__dict__["stages"] = stages
        return function

    return declare


def instead_of(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace ``owner.name`` with the decorated function, which gets the real one as its first argument."""

    def replace(replacement: Callable[..., Any]) -> None:
        real = getattr(owner, name)
        setattr(owner, name, functools.wraps(real)(lambda *args, **kwargs: replacement(real, *args, **kwargs)))

    return replace


def after(owner: Any, name: str, change: Callable[[Any], Any]) -> None:
    """Pass each result of ``owner.name`` through ``change``."""
    instead_of(owner, name)(lambda real, *args, **kwargs: change(real(*args, **kwargs)))


def every_fifth() -> Callable[[], bool]:
    calls = itertools.count(1)
    return lambda: next(calls) % 5 == 0


def with_gradient(tensor: Any, change: Callable[[Any], Any]) -> Any:
    """The same values, with a wrong gradient."""
    if tensor.requires_grad:
        tensor.register_hook(change)
    return tensor
