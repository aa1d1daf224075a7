"""CTC, RNN-T and label smoothing. ``grad`` is that of the summed loss with respect to the logits."""

from __future__ import annotations

import numpy as np


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _logit_grad(log_probs: np.ndarray, occupancy: np.ndarray) -> np.ndarray:
    """From how often each symbol is used, on average over all alignments."""
    return np.asarray(np.exp(log_probs) * occupancy.sum(-1, keepdims=True) - occupancy)


def ctc(
    logits: np.ndarray, lengths: np.ndarray, targets: np.ndarray, target_lengths: np.ndarray, blank: int = 0
) -> dict[str, np.ndarray]:
    """``logits`` is ``[batch, frames, symbols]``. A target too long for its frames costs 0."""
    loss, grad = np.zeros(len(logits)), np.zeros(logits.shape)
    for index, (frames, size) in enumerate(zip(lengths, target_lengths)):
        log_probs = log_softmax(logits[index, :frames])
        symbols = np.full(2 * size + 1, blank)
        symbols[1::2] = targets[index, :size]
        emit = log_probs[:, symbols]
        alpha = _ctc_arrivals(emit, symbols)
        beta = _ctc_arrivals(emit[::-1, ::-1], symbols[::-1])[::-1, ::-1]
        total = np.logaddexp.reduce((alpha + emit)[-1, -2:])
        if total != -np.inf:
            occupancy = np.zeros_like(log_probs)
            np.add.at(occupancy.T, symbols, np.exp(alpha + emit + beta - total).T)
            loss[index], grad[index, :frames] = -total, _logit_grad(log_probs, occupancy)
    return {"loss": loss, "grad": grad}


def _ctc_arrivals(emit: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """The log-probability of being at each position at each frame, before that frame's symbol."""
    skip = np.where(symbols[2:] != symbols[:-2], 0, -np.inf)
    arrivals = np.full(emit.shape, -np.inf)
    arrivals[0, :2] = 0
    for frame in range(1, len(emit)):
        before, now = arrivals[frame - 1] + emit[frame - 1], arrivals[frame]
        now[:] = before
        now[1:] = np.logaddexp(now[1:], before[:-1])
        now[2:] = np.logaddexp(now[2:], before[:-2] + skip)
    return arrivals


def rnnt(
    logits: np.ndarray, lengths: np.ndarray, targets: np.ndarray, target_lengths: np.ndarray, blank: int = 0
) -> dict[str, np.ndarray]:
    """``logits`` is ``[batch, frames, tokens + 1, symbols]``."""
    loss, grad = np.zeros(len(logits)), np.zeros(logits.shape)
    for index, (frames, size) in enumerate(zip(lengths, target_lengths)):
        log_probs = log_softmax(logits[index, :frames, : size + 1])
        position, tokens = np.arange(size), targets[index, :size]
        stay, emit = log_probs[:, :, blank], log_probs[:, position, tokens]
        alpha = _grid_arrivals(stay[:-1], emit)
        beta = _grid_arrivals(stay[:-1][::-1, ::-1], emit[::-1, ::-1])[::-1, ::-1] + stay[-1, -1]
        occupancy = np.zeros_like(log_probs)
        occupancy[:, position, tokens] = np.exp(alpha[:, :-1] + emit + beta[:, 1:] - beta[0, 0])
        occupancy[:-1, :, blank] = np.exp(alpha[:-1] + stay[:-1] + beta[1:] - beta[0, 0])
        occupancy[-1, -1, blank] = 1
        loss[index], grad[index, :frames, : size + 1] = -beta[0, 0], _logit_grad(log_probs, occupancy)
    return {"loss": loss, "grad": grad}


def _grid_arrivals(down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The log-probability of reaching each cell from the top left, given each step's."""
    arrivals = np.full((len(right), down.shape[1]), -np.inf)
    arrivals[0, 0] = 0
    for row in range(len(right)):
        entering = arrivals[row - 1] + down[row - 1] if row else arrivals[0]
        walked = np.concatenate([[0], np.cumsum(right[row])])
        arrivals[row] = walked + np.logaddexp.accumulate(entering - walked)
    return arrivals
