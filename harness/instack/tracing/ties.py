"""Operations that have more than one right answer."""

from __future__ import annotations

from typing import Any

import torch

from harness.capture import Snapshot
from harness.instack.tracing.operation import Operation, Undecided
from harness.instack.tracing.reference import on_cpu

_WITH_INDICES = ("sort", "topk", "max", "min", "kthvalue", "median", "nanmedian", "mode", "cummax", "cummin")


def by_value(op: Operation, before: Snapshot, outputs: list[Any]) -> list[Any]:
    """Indices replaced by the values that they point at, since equal values may come in any order."""
    if op.short_name not in _WITH_INDICES or len(outputs) != 2:
        return outputs
    named = op.named(before.data)
    if named.get("sorted") is False:
        raise Undecided("the order of its results is not defined")
    if not op.is_kernel or not named["self"].dim():
        return outputs[:1]
    source, indices, dim = named["self"], outputs[1].cpu(), named.get("dim", -1)
    if indices.numel() and not 0 <= int(indices.min()) <= int(indices.max()) < source.shape[dim]:
        return [outputs[0], indices]
    return [outputs[0], source.gather(dim, indices if indices.dim() == source.dim() else indices.unsqueeze(dim))]


def rule_out(op: Operation, before: Snapshot) -> None:
    """Raises :class:`Undecided` if the call writes one element twice, and so may keep either value."""
    named = op.named(before.data)
    name = op.short_name if not named.get("accumulate") and not named.get("reduce") else ""
    if name not in ("index_put", "index_put_impl", "setitem", "scatter", "index_copy", "put"):
        return
    named = op.named(before.restore(on_cpu))
    values = next((named[key] for key in ("values", "src", "source") if key in named), None)
    if not isinstance(values, torch.Tensor) or values.numel() <= 1:
        return
    places = torch.arange(named["self"].numel(), device="cpu").view(named["self"].shape)
    if name == "scatter":
        written = places.gather(named["dim"], named["index"])
    elif name == "setitem":
        written = places[named["index"]]
    elif "indices" in named:
        written = places[tuple(slice(None) if index is None else index for index in named["indices"])]
    else:
        written = named["index"]
    if written.unique().numel() < written.numel():
        raise Undecided("it writes an element more than once")
