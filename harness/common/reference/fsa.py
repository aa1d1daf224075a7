"""Plain FSA algorithms. Epsilon is an ordinary label here, as it is in k2's device algorithms."""

from __future__ import annotations

import collections
import itertools
import math
from typing import Any, Callable, Sequence

import numpy as np

from harness.common.formats.lattice import Fsa

Plus = Callable[[float, float], float]
_FINAL = -1


class Cyclic(ValueError):
    """The FSA has a cycle, so it has no topological order and its paths cannot be summed."""


def log_add(a: float, b: float) -> float:
    if a < b:
        a, b = b, a
    if b == -math.inf:
        return a
    return a + math.log1p(math.exp(b - a))


def arcs_by_state(states: np.ndarray, num_states: int) -> list[list[int]]:
    """List each state's arcs: those that leave it for an FSA's ``src``, and those that enter it for ``dst``."""
    arcs: list[list[int]] = [[] for _ in range(num_states)]
    for arc, state in enumerate(states.tolist()):
        arcs[state].append(arc)
    return arcs


def topological_order(fsa: Fsa) -> list[int]:
    leaving, dst = arcs_by_state(fsa.src, fsa.num_states), fsa.dst.tolist()
    waiting = np.bincount(fsa.dst, minlength=fsa.num_states).tolist()
    order = [state for state in range(fsa.num_states) if not waiting[state]]
    for state in order:
        for arc in leaving[state]:
            waiting[dst[arc]] -= 1
            if not waiting[dst[arc]]:
                order.append(dst[arc])
    if len(order) < fsa.num_states:
        raise Cyclic("the FSA has a cycle")
    return order


def state_scores(fsa: Fsa, plus: Plus, *, backward: bool = False) -> np.ndarray:
    """Return each state's score from the start, or with ``backward`` to the final state."""
    if not fsa.num_states:
        return np.zeros(0)
    rank = np.arange(fsa.num_states)
    if not (fsa.src < fsa.dst).all():
        rank = np.argsort(topological_order(fsa))
    if backward:
        near, far, origin, rank = fsa.dst, fsa.src, -1, -rank
    else:
        near, far, origin = fsa.src, fsa.dst, 0
    arcs = np.argsort(rank[near], kind="stable")
    scores = [-math.inf] * fsa.num_states
    scores[origin] = 0.0
    for start, end, weight in zip(near[arcs].tolist(), far[arcs].tolist(), fsa.scores[arcs].tolist()):
        scores[end] = plus(scores[end], scores[start] + weight)
    return np.array(scores)


def total_score(fsa: Fsa, plus: Plus) -> float:
    """Return the best path's score with ``max``, or the sum over paths with ``log_add``. No path gives -inf."""
    if not fsa.num_arcs:
        return -math.inf
    return float(state_scores(fsa, plus)[-1])


def arc_posteriors(fsa: Fsa) -> np.ndarray:
    """Return the gradient of the log-semiring total with respect to each arc's score."""
    forward, backward = state_scores(fsa, log_add), state_scores(fsa, log_add, backward=True)
    if not fsa.num_arcs or forward[-1] == -math.inf:
        return np.zeros(fsa.num_arcs)
    return np.asarray(np.exp(forward[fsa.src] + fsa.scores + backward[fsa.dst] - forward[-1]))


def best_path(fsa: Fsa) -> list[int]:
    """Return the arcs of the best path, or none where there is no path."""
    if total_score(fsa, max) == -math.inf:
        return []
    arriving = state_scores(fsa, max)[fsa.src] + fsa.scores
    best_entry = {int(fsa.dst[arc]): arc for arc in np.argsort(arriving).tolist()}  # the last, and best, wins
    path = [best_entry[fsa.num_states - 1]]
    while fsa.src[path[-1]] != 0:
        path.append(best_entry[int(fsa.src[path[-1]])])
    return path[::-1]


def _reachable(start: int, near: np.ndarray, far: np.ndarray, num_states: int) -> np.ndarray:
    ends = far[np.argsort(near)].data
    first_arc = np.append(0, np.bincount(near, minlength=num_states).cumsum()).data
    is_reached, found = [False] * num_states, [start]
    is_reached[start] = True
    for state in found:
        for end in ends[first_arc[state] : first_arc[state + 1]]:
            if not is_reached[end]:
                is_reached[end] = True
                found.append(end)
    return np.array(is_reached)


def connect(fsa: Fsa) -> Fsa:
    """Remove the states that lie on no path from start to end."""
    count = fsa.num_states
    if not count:
        return fsa
    live = _reachable(0, fsa.src, fsa.dst, count) & _reachable(count - 1, fsa.dst, fsa.src, count)
    return fsa.take(np.flatnonzero(live[fsa.src] & live[fsa.dst]), np.cumsum(live) - 1, int(live.sum()))


def renumber(fsa: Fsa, order: list[int]) -> Fsa:
    """Put the states in this order, which begins with the start and ends with the final state."""
    new_state = np.argsort(order)
    return fsa.take(np.argsort(new_state[fsa.src], kind="stable"), new_state, fsa.num_states)


def top_sort(fsa: Fsa) -> Fsa:
    """Connect the FSA, and renumber it so that every arc leads to a higher state."""
    connected = connect(fsa)
    return renumber(connected, topological_order(connected))


def arc_sort(fsa: Fsa) -> Fsa:
    """Sort each state's arcs by label, compared as unsigned so that -1 is last, and then by destination."""
    order = np.lexsort((fsa.dst, fsa.labels.astype(np.uint32), fsa.src))
    return fsa.take(order, np.arange(fsa.num_states), fsa.num_states)


def intersect(a: Fsa, b: Fsa, *, skip_epsilons: bool = False) -> Fsa:
    """Return the connected acceptor of the label sequences that both accept, with scores added.

    With ``skip_epsilons``, ``a`` takes its epsilon arcs alone, and ``b`` must have none.
    """
    if not (a.num_arcs and b.num_arcs):
        return Fsa.of([])
    leaving_a, leaving_b = collections.defaultdict(list), collections.defaultdict(list)
    for source, *arc in zip(*(column.tolist() for column in (a.src, a.dst, a.labels, a.scores))):
        leaving_a[source].append(arc)
    for source, label, end, score in zip(*(column.tolist() for column in (b.src, b.labels, b.dst, b.scores))):
        leaving_b[source, label].append((end, score))
    final = (a.num_states - 1, b.num_states - 1)
    pairs, number, arcs = [(0, 0)], {(0, 0): 0, final: _FINAL}, []
    for source, (state_a, state_b) in enumerate(pairs):
        for next_a, label, score_a in leaving_a[state_a]:
            moves_of_b = leaving_b[state_b, label]
            if skip_epsilons and label == 0:
                moves_of_b = [(state_b, 0.0)]
            for next_b, score_b in moves_of_b:
                pair = (next_a, next_b)
                if pair not in number:
                    number[pair] = len(pairs)
                    pairs.append(pair)
                arcs.append((source, number[pair], label, score_a + score_b))
    return connect(Fsa.of(_with_final_state(arcs, len(pairs))))


def _with_final_state(rows: Sequence[tuple[Any, ...]], final: int) -> list[tuple[Any, ...]]:
    """Put the final state's number, which is known only at the end, in place of ``_FINAL``."""
    return [(source, final if destination == _FINAL else destination, *rest) for source, destination, *rest in rows]


def invert(fsa: Fsa) -> Fsa:
    """Swap labels and outputs. An arc with several outputs becomes a chain of arcs."""
    final, spare = fsa.num_states - 1, itertools.count(fsa.num_states - 1)
    rows: list[tuple[Any, ...]] = []
    columns = (fsa.src.tolist(), fsa.dst.tolist(), fsa.labels.tolist(), fsa.scores.tolist(), fsa.outputs())
    for source, destination, label, score, output in zip(*columns):
        labels = list(output or [0])
        if destination == final:
            labels, destination = [*output, label], _FINAL
        for new_label in labels[:-1]:
            state = next(spare)
            rows.append((source, state, new_label, 0, 0))
            source = state
        rows.append((source, destination, labels[-1], score, label))
    rows = sorted(_with_final_state(rows, next(spare)), key=lambda row: row[0])
    return Fsa.of((row[:4] for row in rows), aux_labels=np.array([row[4] for row in rows], np.int32))


def is_top_sorted(fsa: Fsa) -> bool:
    return bool((fsa.src <= fsa.dst).all())


def is_arc_sorted(fsa: Fsa) -> bool:
    return bool(((np.diff(fsa.src) > 0) | (np.diff(fsa.labels.astype(np.uint32).astype(np.int64)) >= 0)).all())
