"""k2's losses, called as icefall calls them."""

from __future__ import annotations

import k2
import torch
from torch import Tensor

from harness.errors import NotRun
from harness.pipeline.corpus import BLANK
from harness.pipeline.losses import differentiate

# icefall prunes at 10. With no pruning, the loss has an exact answer to be held to.
NO_PRUNING = 1e9


def require(*names: str) -> None:
    """A feature test: old releases of k2 lack whole algorithms."""
    for name in names:
        if not hasattr(k2, name):
            raise NotRun(f"this k2 has no {name}")


def dense_fsas(log_probs: Tensor, lengths: Tensor) -> tuple[k2.DenseFsaVec, Tensor]:
    """The utterances from longest to shortest, as k2 requires, and that order."""
    frames, order = lengths.cpu().sort(descending=True)
    segments = torch.stack([order, torch.zeros_like(order), frames], 1).int()
    return k2.DenseFsaVec(log_probs, segments), order


def token_lists(targets: Tensor, target_lengths: Tensor, order: Tensor) -> list[list[int]]:
    rows, sizes = targets.tolist(), target_lengths.tolist()
    return [rows[index][: sizes[index]] for index in order.tolist()]


def ctc_criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
    require("ctc_graph", "ctc_loss")
    dense, order = dense_fsas(logits.log_softmax(-1), lengths)
    graphs = k2.ctc_graph(token_lists(targets, target_lengths, order), device=logits.device)
    loss = k2.ctc_loss(graphs, dense, output_beam=NO_PRUNING, reduction="none")
    return loss.masked_fill(loss == float("inf"), 0.0)[order.argsort().to(loss.device)]


def boundaries(lengths: Tensor, target_lengths: Tensor) -> Tensor:
    zeros = torch.zeros_like(lengths)
    return torch.stack([zeros, zeros, target_lengths, lengths], 1)


def rnnt_criterion(logits: Tensor, lengths: Tensor, targets: Tensor, target_lengths: Tensor) -> Tensor:
    require("rnnt_loss")
    return k2.rnnt_loss(logits, targets, BLANK, boundary=boundaries(lengths, target_lengths), reduction="none")


ctc = differentiate(ctc_criterion)
rnnt = differentiate(rnnt_criterion)
