"""Transformer (padding=bias, after a call under no_grad) raises RuntimeError: to_padded_tensor: at least one
constituent tensor should have non-zero numel, though the same call in contiguous float64 works."""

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


def inputs(seed=22376):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 6, 8))
    padding = torch.randn((2, 1, 6))
    layer = shaken(nn.Transformer(8, 2, 1, 1, dim_feedforward=16, dropout=0.0, batch_first=True).eval())
    target = torch.randn((2, 6, 8))
    return [x, padding, layer, target]


def call(x, padding, layer, target):
    return layer(x, target, None, None, None, padding[:, 0], padding[:, 0], padding[:, 0])


[x, padding, layer, target] = inputs()
torch.backends.cuda.enable_flash_sdp(False)
torch.backends.cuda.enable_mem_efficient_sdp(False)
torch.backends.cuda.enable_cudnn_sdp(False)
x = x.double()
padding = padding.double()
layer = layer.double()
target = target.double()
result = call(x, padding, layer, target)
torch.backends.cuda.enable_flash_sdp(True)
torch.backends.cuda.enable_mem_efficient_sdp(True)
torch.backends.cuda.enable_cudnn_sdp(True)

[x, padding, layer, target] = inputs()
try:
    with torch.no_grad():
        call(x, padding, layer, target)
    result = call(x, padding, layer, target)
except Exception as error:
    if "at least one constituent tensor should have non" not in traceback.format_exc():
        raise
    sys.exit(f"it raises {type(error).__name__}: {error}")
