"""Turning what a computation returned into plain data: comparison never sees a live tensor."""

from __future__ import annotations

import sys
from typing import Any


class WrongDevice(Exception):
    """Work that was meant for one device ended up on another."""


def as_data(value: Any, device: str) -> Any:
    """Tensors become arrays and k2's FSAs lattices, once they are seen to be on ``device``."""
    if isinstance(value, dict):
        return {key: as_data(item, device) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [as_data(item, device) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    torch, k2 = sys.modules.get("torch"), sys.modules.get("k2")
    if torch and isinstance(value, torch.Tensor):
        _check_device(value, device)
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if k2 and isinstance(value, k2.Fsa):
        from harness.pipeline.k2_bridge import from_k2

        _check_device(value, device)
        return from_k2(value)
    return value


def _check_device(value: Any, device: str) -> None:
    if str(value.device) != device:
        raise WrongDevice(f"a result is on {value.device}, but the work was meant for {device}")
