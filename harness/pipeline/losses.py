"""torch's losses. Each returns a loss per utterance and the gradient of their sum."""

from __future__ import annotations

from typing import Callable

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from harness.pipeline.place import Place

Criterion = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From logits, their lengths, padded targets and their lengths to a loss per utterance."""


def differentiate(criterion: Criterion) -> Callable[..., dict[str, Tensor]]:
    """A criterion as a computation that a target can run."""

    def compute(
        on: Place, logits: np.ndarray, lengths: np.ndarray, targets: np.ndarray, target_lengths: np.ndarray
    ) -> dict[str, Tensor]:
        leaf = on.tensor(logits, grad=True)
        loss = criterion(leaf, on.tensor(lengths), on.tensor(targets), on.tensor(target_lengths))
        loss.sum().backward()
        return {"loss": loss, "grad": leaf.grad}

    return compute


def ctc_criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
    log_probs = logits.log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(log_probs, targets, lengths, target_lengths, reduction="none", zero_infinity=True)


ctc = differentiate(ctc_criterion)
