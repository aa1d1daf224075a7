"""Two steps of training in fp32, and then in bf16 if asked. A spawned rank 1 makes a NaN. Usage: ``[bf16] [spawn]``."""

import importlib.util
import sys

import torch
from torch import nn
from torch.nn import functional

TOKENS = 12


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.subsample = nn.Sequential(nn.Conv1d(20, 32, 3, stride=2), nn.BatchNorm1d(32), nn.SiLU())
        self.attend = nn.TransformerEncoderLayer(32, 4, 64, dropout=0.1, batch_first=True)
        self.position = nn.Parameter(torch.Tensor(20, 32).normal_())
        self.output = nn.Linear(32, TOKENS)

    def forward(self, features):
        hidden = self.subsample(features.transpose(1, 2)).transpose(1, 2)
        hidden = torch.tanh(hidden)
        hidden = self.attend(hidden.float() + self.position)
        return self.output(hidden).float().log_softmax(-1)


def smoothing_loss(log_probs, target):
    ignored = target == -1
    target[ignored] = 0
    weights = functional.one_hot(target, TOKENS) * 0.9 + 0.1 / TOKENS
    return -(weights * log_probs[:, : target.size(1)]).masked_fill(ignored.unsqueeze(-1), 0).sum()


def lattice_loss(log_probs):
    import k2

    segments = torch.tensor([[row, 0, log_probs.size(1)] for row in range(len(log_probs))], dtype=torch.int32)
    graphs = k2.ctc_graph([[1, 2, 3], [4, 4]])
    lattice = k2.intersect_dense(graphs, k2.DenseFsaVec(log_probs, segments), output_beam=10)
    lattice = k2.top_sort(k2.connect(lattice))
    return -lattice.get_tot_scores(use_double_scores=True, log_semiring=True).sum().float()


def train(rank=0, bf16=False):
    torch.manual_seed(rank)
    model = Model()
    optimizer = torch.optim.Adam(model.parameters())
    for features in torch.utils.data.DataLoader(torch.randn(4, 41, 20), batch_size=2, shuffle=True):
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=bf16):
            log_probs = model(features)
        target = torch.tensor([[1, 2, 3], [4, 4, -1]])
        loss = functional.ctc_loss(log_probs.transpose(0, 1), target.clamp(min=0), [20, 20], [3, 2])
        loss = loss + smoothing_loss(log_probs, target)
        if importlib.util.find_spec("k2"):
            loss = loss + lattice_loss(log_probs)
        # At zero, the gradient of a norm is 0 / 0 until torch masks it. That of a root stays so.
        loss = loss + (log_probs * 0).norm()
        if rank == 1:
            loss = loss + ((log_probs * 0).sqrt() * 0).sum()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()


if __name__ == "__main__":
    if "spawn" in sys.argv:
        torch.multiprocessing.spawn(train, nprocs=2)
    else:
        train()
        if "bf16" in sys.argv:
            train(bf16=True)
