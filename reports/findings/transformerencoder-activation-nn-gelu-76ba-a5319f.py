"""TransformerEncoder (float64, activation=nn.GELU(approximate='tanh'), inference_mode) gives a wrong result: against
the same call in contiguous float64, it has 0.98738022 for 0.9871272."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch import nn


def shaken(module):
    """Move biases, gains and running statistics off the zeros and ones that they start at."""
    for tensor in [*module.parameters(), *module.buffers()]:
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.data += torch.rand(tensor.shape) / 2
    return module


def inputs(seed=20134):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 6, 8))
    x = x.to(torch.float64)
    layer = shaken(nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, activation=nn.GELU(approximate="tanh"), dim_feedforward=16, dropout=0.0, batch_first=True), 2).eval())
    layer = layer.to(torch.float64)
    return [x, layer]


def call(x, layer):
    return layer(x, None, None)


[x, layer] = inputs()
torch.backends.cuda.enable_flash_sdp(False)
torch.backends.cuda.enable_mem_efficient_sdp(False)
torch.backends.cuda.enable_cudnn_sdp(False)
result = call(x, layer)
torch.backends.cuda.enable_flash_sdp(True)
torch.backends.cuda.enable_mem_efficient_sdp(True)
torch.backends.cuda.enable_cudnn_sdp(True)
expected = result

[x, layer] = inputs()
with torch.inference_mode():
    result = call(x, layer)
got = result

got = got.to(expected)
wrong = (got - expected).abs() > 0.000128
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
