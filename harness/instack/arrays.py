"""Converts tensors and k2's FSAs to NumPy data, so that no comparison ever sees a live tensor."""

from __future__ import annotations

import sys
import types
from typing import Any, Callable

import numpy as np

from harness.common.formats.lattice import Lattice, Ragged

_NUMPY_TYPES = {
    f"torch.{name}": np.dtype(name).str
    for name in ("float64", "float32", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")
}


def as_data(value: Any, check: Callable[[Any], None] = lambda value: None) -> Any:
    """Turn tensors into arrays and FSAs into lattices, inside dicts, lists and tuples too.

    ``check`` sees each tensor and FSA first, and may refuse it by raising. An array may share its tensor's memory.
    """
    if isinstance(value, dict):
        return {key: as_data(item, check) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [as_data(item, check) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    torch, k2 = sys.modules.get("torch"), sys.modules.get("k2")  # a stack may have neither
    if torch and isinstance(value, torch.Tensor):
        check(value)
        tensor = value.detach().cpu()
        if tensor.is_complex():
            tensor = tensor.clone()  # NumPy refuses a view that is conjugated lazily
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    if k2 and isinstance(value, k2.Fsa):
        check(value)
        return Lattice.from_dict({name: _attribute(item) for name, item in value.as_dict().items()})
    return value


def view_as_data(value: Any, check: Callable[[Any], None] = lambda value: None) -> Any:
    """Do as :func:`as_data`, to a tensor that others go on using. Read the array before they do.

    ``Tensor.numpy`` would forbid them ever to resize it.
    """
    torch = sys.modules["torch"]
    kind = _NUMPY_TYPES.get(str(value.dtype)) if isinstance(value, torch.Tensor) else None
    if not kind:
        return as_data(value, check)
    check(value)
    if value.device.type != "cpu" or not value.data_ptr() or getattr(value, "is_neg", bool)():
        return as_data(value.detach().to("cpu", copy=True))
    strides = tuple(stride * value.element_size() for stride in value.stride())
    memory = {"version": 3, "data": (value.data_ptr(), True), "typestr": kind, "shape": value.shape, "strides": strides}
    return np.asarray(types.SimpleNamespace(__array_interface__=memory, owner=value))


def _attribute(value: Any) -> Any:
    """Copy an FSA's attribute if it has a row for each arc. Any other, such as a symbol table, becomes None."""
    if isinstance(value, sys.modules["k2"].RaggedTensor):
        return Ragged(_attribute(value.shape.row_splits(1)), _attribute(value.values))
    return as_data(value).copy() if isinstance(value, sys.modules["torch"].Tensor) else None
