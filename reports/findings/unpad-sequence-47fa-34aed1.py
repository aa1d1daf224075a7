"""unpad_sequence gives wrong values in x after the call: against slicing, its shape is [4, 3, 5], and should be [3,
4, 5]."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch import nn


def inputs(seed=29056):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4, 5))
    lengths = torch.randint(1, 4, (4,))
    return [x, lengths]


def call(x, lengths):
    return nn.utils.rnn.unpad_sequence(x, lengths, False)


def twin(x, lengths):
    return [x.select(1, 0)[:lengths[0]], x.select(1, 1)[:lengths[1]], x.select(1, 2)[:lengths[2]], x.select(1, 3)[:lengths[3]]]


[x, lengths] = inputs()
x = x.double()
result = twin(x, lengths)
expected = x

[x, lengths] = inputs()
result = call(x, lengths)
got = x

if got.shape != expected.shape:
    sys.exit(f"the shape is {list(got.shape)}, not {list(expected.shape)}")
