"""A training step that fails on an utterance with an odd number of frames."""

import sys

import torch

batch = torch.load(sys.argv[1])
for row, length in enumerate(batch["supervisions"]["num_frames"].tolist()):
    stacked = batch["inputs"][row, :length].view(-1, 160)
