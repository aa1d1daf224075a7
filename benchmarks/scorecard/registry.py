"""Declares faults, and has the ways to damage a library that several of them share."""

from __future__ import annotations

import functools
import importlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

FAULTS = Path(__file__).with_name("faults")
Injection = Callable[[], None]
Original = Callable[..., Any]
"""The library's own function, which a fault calls on its way."""


@dataclass(frozen=True)
class InjectedFault:
    stages: tuple[str, ...]
    """The stages that call what the fault breaks. A failure in any of them pins the fault."""
    on_gpu: bool
    """False for a fault in code, or on an input, that only a CPU or the simulator gets."""
    raises: str | None
    """Words of the error that it is meant to cause, if any."""
    blind_set: int | None
    """The set that it belongs to, if its author had not seen the cases. The measurements score each set."""

    def is_shown_by(self, status: str, reason: str) -> bool:
        """Tell a catch from a bug in the fault itself, such as a replacement that takes the wrong arguments."""
        return status != "error" or "AssertionError" in reason or bool(self.raises and self.raises in reason)


def fault(
    *stages: str, on_gpu: bool = True, raises: str | None = None, blind_set: int | None = None
) -> Callable[[Injection], Injection]:
    """Declare the decorated function to be a fault of the scorecard."""

    def declare(function: Injection) -> Injection:
        function.__dict__["fault"] = InjectedFault(stages, on_gpu, raises, blind_set)
        return function

    return declare


def declared_faults() -> dict[str, InjectedFault]:
    """Find every fault, by its ``FILE:FUNCTION``."""
    return {
        f"{path.name}:{name}": function.__dict__["fault"]
        for path in sorted(FAULTS.glob("[!_]*.py"))
        for name, function in vars(importlib.import_module(f"{__package__}.faults.{path.stem}")).items()
        if "fault" in getattr(function, "__dict__", ())
    }


def instead_of(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace ``owner.name`` with the decorated function, which gets the real one as its first argument."""

    def replace(replacement: Callable[..., Any]) -> None:
        real = getattr(owner, name)
        setattr(owner, name, functools.wraps(real)(lambda *args, **kwargs: replacement(real, *args, **kwargs)))

    return replace


def after(owner: object, name: str, change: Callable[[Any], Any]) -> None:
    """Pass each result of ``owner.name`` through ``change``."""
    instead_of(owner, name)(lambda real, *args, **kwargs: change(real(*args, **kwargs)))


def every_fifth() -> Callable[[], bool]:
    calls = itertools.count(1)
    return lambda: next(calls) % 5 == 0


def with_gradient(tensor: Any, change: Callable[[Any], Any]) -> Any:
    """Give the tensor back, with its gradient passed through ``change``."""
    if tensor.requires_grad:
        tensor.register_hook(change)
    return tensor


def in_bfloat16_autocast() -> bool:
    import torch

    on_gpu = torch.is_autocast_enabled() and torch.get_autocast_gpu_dtype() == torch.bfloat16
    return on_gpu or torch.is_autocast_cpu_enabled()
