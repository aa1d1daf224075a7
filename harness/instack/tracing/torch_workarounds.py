"""Runs outside the dispatch mode those calls that raise under any mode in torch 1.12 and 1.13."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

import torch

from harness.common.records.trace import UNCHECKED
from harness.instack.tracing.checker import Checker

_TAKE_A_GENERATOR = (
    *("rand", "randn", "randint", "randperm", "normal", "bernoulli", "multinomial", "poisson", "binomial"),
    *("random_", "normal_", "uniform_", "bernoulli_", "exponential_", "geometric_", "cauchy_", "log_normal_"),
)


def replace_builtin(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(owner, name, wrapper)
    if owner is not torch.Tensor:  # TorchScript knows its built-in functions by identity
        importlib.import_module("torch.jit._builtins")._register_builtin(wrapper, f"aten::{wrapper.__name__}")


def install_workarounds(checker: Checker) -> None:
    if _raises(lambda: torch.Tensor(1)):
        torch.Tensor.__new__ = staticmethod(functools.partial(_outside_the_mode, torch.Tensor.__new__))
    if _raises(lambda: torch.randperm(1, generator=torch.Generator())):  # as a DataLoader that shuffles does
        for owner in (torch, torch.Tensor):
            for name in filter(functools.partial(hasattr, owner), _TAKE_A_GENERATOR):
                replace_builtin(owner, name, _taking_a_generator(checker, getattr(owner, name)))


def _raises(probe: Callable[[], Any]) -> bool:
    try:
        probe()
    except RuntimeError:
        return True
    return False


def _outside_the_mode(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    guard = torch._C._DisableTorchDispatch()
    try:
        return function(*args, **kwargs)
    finally:
        del guard


def _taking_a_generator(checker: Checker, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("generator") is None:
            return function(*args, **kwargs)
        checker.writer.count(UNCHECKED, f"torch.{function.__name__}", "it is random")
        return _outside_the_mode(function, *args, **kwargs)

    return wrapper
