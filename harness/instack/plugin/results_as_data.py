"""Turns what a computation returned into plain data."""

from __future__ import annotations

from typing import Any

from harness.instack import arrays
from harness.instack.pipeline.place import Place


def as_data(value: Any, on: Place) -> Any:
    """Convert a result, once each of its tensors and FSAs is seen to be on that device."""
    return arrays.as_data(value, on._check_holds)
