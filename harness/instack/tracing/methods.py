"""Checking at the level of Python's calls: indexed writes on every torch, and all else before torch 1.12."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import numpy as np
import torch

from harness.instack.tracing.checker import Checker
from harness.instack.tracing.operation import Operation, Undecided
from harness.instack.tracing.torch_facts import facts_of, is_idle
from harness.instack.tracing.torch_workarounds import replace_builtin

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "pow", "matmul", "and", "or")
_OPERATORS = [f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r", "i")]
_OPERATORS += [f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "invert")]
_NOT_COMPUTING = ("backward", "tensor", "as_tensor", "save", "load", "manual_seed", "device", "dim", "numel", "stride")


def checked(checker: Checker, op: Operation) -> Callable[..., Any]:
    @functools.wraps(op.function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return checker.run(op, args, kwargs)

    return wrapper


def watch_indexed_writes(checker: Checker) -> None:
    """NumPy referees ``x[mask] = value``: on a CPU, torch could only agree with itself about integers."""
    write = torch.Tensor.__setitem__
    parameters = ("self", "index", "values")
    op = Operation("Tensor.__setitem__", "torch:Tensor.__setitem__", write, parameters, (0,), answer=_written)

    @functools.wraps(write)
    def wrapper(tensor: Any, index: Any, value: Any) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        tensors = [part for part in parts if isinstance(part, torch.Tensor)]
        # Beside a tensor, an integer means something else to NumPy.
        alike = all(isinstance(part, (torch.Tensor, slice, type(None), type(...))) for part in parts)
        if tensors and alike and all(part.dim() and part.dtype != torch.uint8 for part in tensors):
            checker.run(op, (tensor, index, value), {})
        else:
            write(tensor, index, value)

    torch.Tensor.__setitem__ = wrapper


def _written(array: np.ndarray, index: Any, value: Any) -> list[np.ndarray]:
    written = array.astype(np.float64) if array.dtype.kind == "f" else array.copy()
    try:
        written[index] = value
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        raise Undecided("NumPy does not index this way") from error
    return [written]


def watch_functions(checker: Checker) -> None:
    """Forward only: a backward pass never comes back to Python."""
    owners = {"": torch, "_C._nn.": torch._C._nn, "nn.functional.": torch.nn.functional, "Tensor.": torch.Tensor}
    for prefix, owner in owners.items():
        for name in dir(owner):
            function = inspect.getattr_static(owner, name, None)
            is_operator = owner is torch.Tensor and name in _OPERATORS
            if is_operator or (
                (inspect.isbuiltin(function) or inspect.ismethoddescriptor(function)) and _computes(name)
            ):
                in_place = name[3:-2] in _ARITHMETIC and name[2] == "i" if is_operator else name.endswith("_")
                label = f"Tensor.{name}" if owner is torch.Tensor else f"torch.{name}"
                written = (0, "out") if in_place else ("out",)
                op = Operation(label, f"torch:{prefix}{name}", function, (), written, **facts_of(name))
                replace_builtin(owner, name, checked(checker, op))


def _computes(name: str) -> bool:
    if name.startswith("_") or name in _NOT_COMPUTING or is_idle(name):
        return False
    results = [str(schema).rpartition(" -> ")[2] for schema in torch._C._jit_get_schemas_for_operator(f"aten::{name}")]
    return any("Tensor" in result for result in results) and not any("Tensor(a)" in result for result in results)
