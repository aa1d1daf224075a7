"""Tensors and k2's FSAs as the NumPy data that the referees and comparisons take."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from harness.common.formats.lattice import Lattice, Ragged
from harness.instack.tracing.operation import Undecided
from harness.instack.tracing.outcome import ASPECTS

MAX_ARCS = 100_000


def as_data(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_quantized or value.device.type == "meta":
            raise Undecided("it gives a sparse, quantized or meta tensor")
        value = value.detach().cpu()
        if value.is_complex():
            value = torch.view_as_real(value.clone())
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if type(value) in (list, tuple):
        return type(value)(map(as_data, value))
    if type(value).__name__ == "RaggedTensor":
        return Ragged(as_data(value.shape.row_splits(1)), as_data(value.values))
    if type(value).__name__ == "Fsa" and hasattr(value, "arcs"):
        if value.num_arcs > MAX_ARCS:
            raise Undecided(f"it has more than {MAX_ARCS:,} arcs")
        return Lattice.from_dict({name: as_data(item) for name, item in value.as_dict().items()})
    return value


def aspect_of(lattice: Lattice, name: str) -> np.ndarray:
    """One number for each FSA."""
    columns = [([c.tolist() for c in (f.src, f.dst, f.labels, f.scores)], f.outputs()) for f in lattice.fsas]
    return np.array([ASPECTS[name](list(zip(*numbers, words))) for numbers, words in columns])
