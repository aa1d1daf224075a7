"""One training step of a small recogniser, for ``harness locate``, and a fault to inject under it."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

_libraries: list[Any] = []


def wrong_tanh_backward() -> None:
    """Replace the CUDA kernel with one that is 1% off."""

    def kernel(grad: Tensor, output: Tensor) -> Tensor:
        return grad * (1 - output * output) * 1.01

    _libraries.append(torch.library.Library("aten", "IMPL"))
    _libraries[-1].impl("tanh_backward", kernel, "CUDA")


def main() -> None:
    torch.manual_seed(0)
    subsample = nn.Conv1d(80, 64, 3, stride=2)
    encoder = nn.TransformerEncoderLayer(64, 4, 128, dropout=0.0, activation="gelu")
    head = nn.Linear(64, 30)
    optimizer = torch.optim.Adam(nn.ModuleList([subsample, encoder, head]).cuda().parameters())

    hidden = subsample(torch.randn(4, 80, 101).cuda()).tanh()
    log_probs = head(encoder(hidden.permute(2, 0, 1))).log_softmax(-1)
    targets = torch.randint(1, 30, (4, 12)).cuda()
    loss = nn.functional.ctc_loss(log_probs, targets, torch.tensor([50, 44, 38, 31]), torch.tensor([12, 9, 7, 3]))
    loss.backward()
    optimizer.step()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
