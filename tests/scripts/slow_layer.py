"""Decodes a few batches. The argument says how many times its second feed-forward layer does its work."""

import sys

import torch


class FeedForward(torch.nn.Module):
    def __init__(self, times=1):
        super().__init__()
        self.times, self.weight = times, torch.nn.Parameter(torch.randn(512, 512) / 23)

    def forward(self, features):
        for _ in range(self.times):
            hidden = (features @ self.weight).tanh()
        return hidden


model = torch.nn.Sequential(
    torch.nn.Linear(80, 512),
    FeedForward(),
    torch.nn.LayerNorm(512),
    FeedForward(int(sys.argv[1])),
    torch.nn.GRU(512, 64),
)
with torch.no_grad():
    for _ in range(5):
        model(torch.randn(200, 4, 80))
