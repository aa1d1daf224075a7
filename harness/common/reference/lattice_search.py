"""Searches a graph frame by frame in float64, as k2's dense intersection and its transducer decoder do."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple, Sequence

import numpy as np

from harness.common.formats.lattice import Fsa
from harness.common.reference.fsa import arcs_by_state, log_add


class Trellis(NamedTuple):
    """A graph unrolled over frames. The tables are ``[frames + 1, arcs]``, the last row being for final arcs."""

    best: float
    total: float
    kept: np.ndarray
    posteriors: np.ndarray


def trellis(graph: Fsa, log_probs: np.ndarray, beam: float = math.inf, bonus: np.ndarray | float = 0.0) -> Trellis:
    """Keep the arcs that lie on a path within ``beam`` of the best, add ``bonus`` to them, and sum over paths."""
    acoustic = np.full((len(log_probs) + 1, log_probs.shape[1] + 1), -np.inf)
    acoustic[:-1, :-1], acoustic[-1, -1] = log_probs, 0
    scores = acoustic[:, graph.labels] + graph.scores
    best, through = _through_arcs(graph, scores, np.maximum)
    kept = through > best - beam
    if not kept.any():
        return Trellis(-math.inf, -math.inf, kept, np.zeros(kept.shape))
    total, through = _through_arcs(graph, np.where(kept, scores + bonus, -np.inf), np.logaddexp)
    return Trellis(best, total, kept, np.exp(through - total))


def _through_arcs(graph: Fsa, scores: np.ndarray, plus: np.ufunc) -> tuple[float, np.ndarray]:
    """Return the score of all paths, and of those that take each arc at each frame."""
    alpha, beta = np.full((2, len(scores) + 1, graph.num_states), -np.inf)
    alpha[0, 0] = beta[-1, -1] = 0
    for frame in range(len(scores)):
        back = len(scores) - 1 - frame
        plus.at(alpha[frame + 1], graph.dst, alpha[frame, graph.src] + scores[frame])
        plus.at(beta[back], graph.src, beta[back + 1, graph.dst] + scores[back])
    return float(alpha[-1, -1]), alpha[:-1, graph.src] + scores + beta[1:, graph.dst]


class Hypothesis(NamedTuple):
    """The paths that have reached one context and one state of the graph."""

    best: float
    total: float
    labels: tuple[int, ...]
    words: tuple[int, ...]
    """These two are the best path's."""


class Search(NamedTuple):
    contexts: list[list[tuple[int, ...]]]
    """What the decoder is asked about at each frame."""
    result: Hypothesis


def fast_beam_search(
    graph: Fsa,
    log_probs: Callable[[int, Sequence[int]], np.ndarray],
    frames: int,
    history: int,
    beam: float,
    max_states: int,
    max_contexts: int,
    allow_partial: bool = False,
) -> Search:
    """Search with one symbol a frame at most. ``log_probs`` takes a frame and a context.

    As in k2, the last frame only ends the paths: it adds no symbol and no score.
    """
    leaving, outputs = arcs_by_state(graph.src, graph.num_states), graph.outputs()
    arcs = list(zip(graph.dst.tolist(), graph.labels.tolist(), graph.scores.tolist(), outputs))
    active = {((0,) * history, 0): Hypothesis(0.0, 0.0, (), ())}
    contexts, ending = [], []
    for frame in range(frames):
        contexts.append(sorted({context for context, _ in active}))
        acoustic = {context: log_probs(frame, context).tolist() for context in contexts[-1]}
        cutoff = max(one.best for one in active.values()) - beam
        moves = []
        for (context, state), one in active.items():
            for dst, label, score, words in [(state, 0, 0.0, ()), *(arcs[arc] for arc in leaving[state])]:
                score += acoustic[context][max(label, 0)]
                if label == 0 or one.best + score - (label == -1) * acoustic[context][0] >= cutoff:
                    onward = (*context[1:], label) if label > 0 else context
                    moves.append(((onward, dst), one, label, score, words))
        reached: dict[tuple[tuple[int, ...], int], Hypothesis] = {}
        for key, one, label, score, words in moves:
            longer = Hypothesis(one.best + score, one.total + score, (*one.labels, label), one.words + words)
            reached[key] = _merged(reached[key], longer) if key in reached else longer
        ranked = sorted(reached, key=lambda key: -reached[key].best)[:max_states]
        ranked = [key for key in ranked if reached[key].best >= reached[ranked[0]].best - beam]
        favoured = list(dict.fromkeys(context for context, _ in ranked))[:max_contexts]
        active = {key: reached[key] for key in ranked if key[0] in favoured}
        ending = [(one, label) for key, one, label, _, _ in moves if key in active]
    finished = [one for one, label in ending if label == -1]
    if allow_partial and not finished:
        finished = [one for one, _ in ending]
    result = Hypothesis(-math.inf, -math.inf, (), ())
    for one in finished:
        result = _merged(result, one)
    return Search(contexts, result)


def _merged(a: Hypothesis, b: Hypothesis) -> Hypothesis:
    return max(a, b)._replace(total=log_add(a.total, b.total))
