"""NumPy's answers to k2's functions, under k2's own names and parameters."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from harness.common.formats.lattice import Fsa, Lattice
from harness.common.reference import fsa as oracle
from harness.instack.tracing.operation import Undecided

ANSWERS: dict[str, Callable[..., list[Any]]] = {}


def _answers(name: str) -> Callable[[Callable[..., list[Any]]], None]:
    def register(answer: Callable[..., list[Any]]) -> None:
        @functools.wraps(answer)
        def acyclic(*args: Any, **kwargs: Any) -> list[Any]:
            try:
                return answer(*args, **kwargs)
            except oracle.Cyclic:
                raise Undecided("the referee cannot score an FSA with a cycle") from None

        ANSWERS[name] = acyclic

    return register


def _each(algorithm: Callable[[Fsa], Fsa], lattice: Lattice) -> list[Any]:
    return [Lattice([algorithm(fsa) for fsa in lattice.fsas])]


def _plus(log_semiring: bool) -> oracle.Plus:
    return oracle.log_add if log_semiring else max


@_answers("connect")
def _connect(fsa: Lattice) -> list[Any]:
    return _each(oracle.connect, fsa)


@_answers("top_sort")
def _top_sort(fsa: Lattice) -> list[Any]:
    return _each(oracle.top_sort, fsa)


@_answers("arc_sort")
def _arc_sort(fsa: Lattice, ret_arc_map: bool = False) -> list[Any]:
    return _each(oracle.arc_sort, fsa)


@_answers("invert")
def _invert(fsa: Lattice, ret_arc_map: bool = False) -> list[Any]:
    return _each(oracle.invert, fsa)


@_answers("shortest_path")
def _shortest_path(fsa: Lattice, use_double_scores: bool) -> list[Any]:
    def best(one: Fsa) -> Fsa:
        path = np.array(oracle.best_path(one), np.int64)
        return one.take(path, np.arange(one.num_states), one.num_states)

    return _each(best, fsa)


@_answers("intersect_device")
def _intersect_device(a_fsas: Lattice, b_fsas: Lattice, b_to_a_map: np.ndarray, *_: Any, **__: Any) -> list[Any]:
    if any("aux_labels" in fsa.attributes for fsa in (*a_fsas.fsas[:1], *b_fsas.fsas[:1])):
        raise Undecided("the referee intersects acceptors only")
    return [Lattice([oracle.intersect(a_fsas.fsas[a], b) for a, b in zip(b_to_a_map.tolist(), b_fsas.fsas)])]


@_answers("Fsa.get_tot_scores")
def _total_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    return [np.array([oracle.total_score(fsa, _plus(log_semiring)) for fsa in self.fsas])]


@_answers("Fsa.get_tot_scores backward")
def _gradient_of_total_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    if not log_semiring:
        raise Undecided("best paths may tie")
    (totals,) = ANSWERS["Fsa.get_tot_scores"](self, use_double_scores, log_semiring)
    if not np.isfinite(totals).all():
        raise Undecided("an FSA has no path")
    return [totals, np.concatenate([oracle.arc_posteriors(fsa) for fsa in self.fsas])]


@_answers("Fsa.get_forward_scores")
def _forward_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    return [np.concatenate([oracle.state_scores(fsa, _plus(log_semiring)) for fsa in self.fsas])]


@_answers("Fsa.get_backward_scores")
def _backward_scores(self: Lattice, use_double_scores: bool, log_semiring: bool) -> list[Any]:
    return [np.concatenate([oracle.state_scores(fsa, _plus(log_semiring), backward=True) for fsa in self.fsas])]
