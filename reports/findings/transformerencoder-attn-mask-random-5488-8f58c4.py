"""TransformerEncoder (attn_mask=random, padding=bias, inference_mode) gives a wrong result: against the same call in
contiguous float64, 96 of 96 values are NaN or infinite, and none should be."""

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


def inputs(seed=12232):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 6, 8))
    attn_mask = ((torch.rand((6, 6)) < 0.4) & (torch.arange(6) > 0)).expand((6, 6)).clone()
    padding = torch.randn((2, 1, 6))
    layer = shaken(nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, dim_feedforward=16, dropout=0.0, batch_first=True), 2).eval())
    return [x, attn_mask, padding, layer]


def call(x, attn_mask, padding, layer):
    return layer(x, attn_mask, padding[:, 0])


[x, attn_mask, padding, layer] = inputs()
torch.backends.cuda.enable_flash_sdp(False)
torch.backends.cuda.enable_mem_efficient_sdp(False)
torch.backends.cuda.enable_cudnn_sdp(False)
x = x.double()
padding = padding.double()
layer = layer.double()
result = call(x, attn_mask, padding, layer)
torch.backends.cuda.enable_flash_sdp(True)
torch.backends.cuda.enable_mem_efficient_sdp(True)
torch.backends.cuda.enable_cudnn_sdp(True)
expected = result

[x, attn_mask, padding, layer] = inputs()
with torch.inference_mode():
    result = call(x, attn_mask, padding, layer)
got = result

got = got.to(expected)
wrong = expected.isfinite() & ~got.isfinite()
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
