"""scaled_dot_product_attention (scale=-0.5, is_causal) gives a wrong result: against the same call in contiguous
float64, 192 of 192 values are NaN or infinite, and none should be."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def inputs(seed=56235):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 2, 6, 8))
    key = torch.randn((2, 2, 7, 8))
    value = torch.randn((2, 2, 7, 8))
    return [x, key, value]


def call(x, key, value):
    return F.scaled_dot_product_attention(x, key, value, None, scale=-0.5, is_causal=True)


[x, key, value] = inputs()
torch.backends.cuda.enable_flash_sdp(False)
torch.backends.cuda.enable_mem_efficient_sdp(False)
torch.backends.cuda.enable_cudnn_sdp(False)
x = x.double()
key = key.double()
value = value.double()
result = call(x, key, value)
torch.backends.cuda.enable_flash_sdp(True)
torch.backends.cuda.enable_mem_efficient_sdp(True)
torch.backends.cuda.enable_cudnn_sdp(True)
expected = result

[x, key, value] = inputs()
result = call(x, key, value)
got = result

got = got.to(expected)
wrong = expected.isfinite() & ~got.isfinite()
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
