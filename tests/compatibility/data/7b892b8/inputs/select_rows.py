"""Fails inside one torch operation."""

import torch

torch.index_select(torch.ones(2, 3), 0, torch.tensor([5]))
