"""Computes k2's functions with NumPy, under k2's own names and parameters."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from harness.common.formats.lattice import Fsa, Lattice
from harness.common.reference import fsa as reference
from harness.instack.tracing.operation import CannotJudge


def _on_each(algorithm: Callable[[Fsa], Fsa]) -> Callable[..., list[Any]]:
    return lambda fsa, *_, **__: [Lattice([algorithm(one) for one in fsa.fsas])]


def _plus(log_semiring: bool) -> reference.Plus:
    return reference.log_add if log_semiring else max


def _shortest_path(fsa: Fsa) -> Fsa:
    path = np.array(reference.best_path(fsa), np.int64)
    return fsa.take(path, np.arange(fsa.num_states), fsa.num_states)


def _intersect_device(a_fsas: Lattice, b_fsas: Lattice, b_to_a_map: np.ndarray, *_: Any, **__: Any) -> list[Any]:
    if any("aux_labels" in fsa.attributes for fsa in (*a_fsas.fsas[:1], *b_fsas.fsas[:1])):
        raise CannotJudge("the reference intersects acceptors only")
    return [Lattice([reference.intersect(a_fsas.fsas[a], b) for a, b in zip(b_to_a_map.tolist(), b_fsas.fsas)])]


def _total_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    return [np.array([reference.total_score(fsa, _plus(log_semiring)) for fsa in self.fsas])]


def _gradient_of_total_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    if not log_semiring:
        raise CannotJudge("best paths may tie")
    (totals,) = _total_scores(self, use_double_scores, log_semiring)
    if not np.isfinite(totals).all():
        raise CannotJudge("an FSA has no path")
    return [totals, np.concatenate([reference.arc_posteriors(fsa) for fsa in self.fsas])]


def _state_scores(self: Lattice, use_double_scores: bool, log_semiring: bool, backward: bool = False) -> list[Any]:
    return [np.concatenate([reference.state_scores(fsa, _plus(log_semiring), backward=backward) for fsa in self.fsas])]


ANSWERS: dict[str, Callable[..., list[Any]]] = {
    "connect": _on_each(reference.connect),
    "top_sort": _on_each(reference.top_sort),
    "arc_sort": _on_each(reference.arc_sort),
    "invert": _on_each(reference.invert),
    "shortest_path": _on_each(_shortest_path),
    "intersect_device": _intersect_device,
    "Fsa.get_tot_scores": _total_scores,
    "Fsa.get_tot_scores backward": _gradient_of_total_scores,
    "Fsa.get_forward_scores": _state_scores,
    "Fsa.get_backward_scores": functools.partial(_state_scores, backward=True),
}
