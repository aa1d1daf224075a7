"""LSTM (autocast=float16) raises RuntimeError: could not create a primitive descriptor for the LSTM forward
propagation primitive. Run workload with environment variable ONEDNN_VERBOSE=all to get additional diagnostic
information, though the same call in contiguous float64 works."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import traceback
import torch
from torch import nn


def shaken(module):
    """Move biases, gains and running statistics off the zeros and ones that they start at."""
    for tensor in [*module.parameters(), *module.buffers()]:
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.data += torch.rand(tensor.shape) / 2
    return module


def inputs(seed=56913):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((4, 2, 4))
    layer = shaken(nn.LSTM(4, 5).eval())
    return [x, layer]


def call(x, layer):
    return layer(x, None)


[x, layer] = inputs()
x = x.double()
layer = layer.double()
result = call(x, layer)

[x, layer] = inputs()
try:
    with torch.autocast("cpu", torch.float16):
        result = call(x, layer)
except Exception as error:
    if "could not create a primitive descriptor for the LSTM forward propagation primitive" not in traceback.format_exc():
        raise
    sys.exit(f"it raises {type(error).__name__}: {error}")
