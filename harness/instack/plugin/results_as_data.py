"""Turning what a computation returned into plain data: comparison never sees a live tensor."""

from __future__ import annotations

import sys
from typing import Any

from harness.instack.pipeline.place import Place


def as_data(value: Any, on: Place) -> Any:
    """Tensors become arrays and k2's FSAs lattices, once they are seen to be on that device."""
    if isinstance(value, dict):
        return {key: as_data(item, on) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [as_data(item, on) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    torch, k2 = sys.modules.get("torch"), sys.modules.get("k2")
    if torch and isinstance(value, torch.Tensor):
        on._check_holds(value)
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if k2 and isinstance(value, k2.Fsa):
        from harness.instack.pipeline.k2_bridge import from_k2

        on._check_holds(value)
        return from_k2(value)
    return value
