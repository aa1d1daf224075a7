"""torch's losses. Each returns a loss per utterance and the gradient of their sum."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from harness.oracles.losses import IGNORED, SMOOTHING
from harness.pipeline.padding import padding_mask
from harness.pipeline.place import Place

Criterion = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From logits, their lengths, padded targets and their lengths to a loss per utterance."""


def with_gradients(loss: Tensor, **leaves: Tensor) -> dict[str, Tensor]:
    """Each utterance gets a weight of its own, so that a backward pass which ignores it shows."""
    weights = 2.0 ** (torch.arange(len(loss), device=loss.device) % 3).to(loss.dtype)
    loss.backward(weights)
    grads = {name: leaf.grad / weights.view(-1, *[1] * (leaf.dim() - 1)) for name, leaf in leaves.items()}
    return {"loss": loss, **grads}


def differentiate(criterion: Criterion) -> Callable[..., dict[str, Tensor]]:
    """A criterion as a computation that a target can run."""

    def compute(
        on: Place, logits: np.ndarray, lengths: np.ndarray, targets: np.ndarray, target_lengths: np.ndarray
    ) -> dict[str, Tensor]:
        leaf = on.tensor(logits, grad=True)
        loss = criterion(leaf, on.tensor(lengths), on.tensor(targets), on.tensor(target_lengths))
        return with_gradients(loss, grad=leaf)

    return compute


def ctc_criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
    log_probs = logits.log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(log_probs, targets, lengths, target_lengths, reduction="none", zero_infinity=True)


def _concatenated(targets: Tensor, target_lengths: Tensor) -> Tensor:
    return targets[~padding_mask(target_lengths.to(targets.device), targets.size(1))]


def _cudnn_criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
    """torch takes cuDNN's CTC only for unpadded frames and concatenated int32 targets on the CPU."""
    loss = logits.new_zeros(len(logits))
    for frames in sorted(set(lengths.tolist())):
        alike = (lengths == frames).nonzero(as_tuple=False)[:, 0]
        sizes = (lengths[alike], target_lengths[alike])
        labels = _concatenated(targets[alike], sizes[1]).int().cpu()
        part = ctc_criterion(logits[alike, :frames], sizes[0].int().cpu(), labels, sizes[1].int().cpu())
        loss = loss.index_add(0, alike, part)
    return loss


def ctc_with_arguments(on: Place, passing: Sequence[bool], **batch: np.ndarray) -> dict[str, Tensor]:
    """Each way that recipes pass targets and lengths: as int32 or int64, and on either device."""
    concatenate, short_targets, host_targets, short_lengths, host_lengths = passing

    def convert(tensor: Tensor, short: bool, host: bool) -> Tensor:
        return tensor.to("cpu" if host else on.device, torch.int32 if short else torch.int64)

    def criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
        labels = _concatenated(targets, target_lengths) if concatenate else targets
        sizes = [convert(tensor, short_lengths, host_lengths) for tensor in (lengths, target_lengths)]
        return ctc_criterion(logits, sizes[0], convert(labels, short_targets, host_targets), sizes[1])

    return differentiate(criterion)(on, **batch)


def smoothed_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Label smoothing, with the ordinary masked write that k2-fsa/icefall#240 saw go wrong."""
    symbols, targets = logits.size(-1), targets.clone()
    ignored = targets == IGNORED
    targets[ignored] = 0
    wanted = F.one_hot(targets, symbols).to(logits) * (1 - SMOOTHING) + SMOOTHING / symbols
    wanted[ignored] = 0
    return -(logits.log_softmax(-1) * wanted).sum((1, 2))


def label_smoothing(on: Place, logits: np.ndarray, targets: np.ndarray) -> dict[str, Tensor]:
    leaf = on.tensor(logits, grad=True)
    return with_gradients(smoothed_loss(leaf, on.tensor(targets)), grad=leaf)


ctc = differentiate(ctc_criterion)
cudnn_ctc = differentiate(_cudnn_criterion)
