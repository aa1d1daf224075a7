"""median (x expanded along its last axis) gives a wrong result, from the kernel median: against the same call in
contiguous float64, 4 of 12 values are NaN or infinite, and none should be."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import ctypes
import torch


def inputs(seed=88592):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4, 5))
    x = x[:, :, :1].clone(memory_format=torch.contiguous_format)
    x = x.expand(3, 4, 5)
    return [x]


def call(x):
    return torch.median(x, dim=-1)[0]


ctypes.CDLL(None).mallopt(-6, 256)  # glibc fills fresh memory with NaN, so that reading it shows
[x] = inputs()
x = x.double().clone(memory_format=torch.contiguous_format)
result = call(x)
expected = result

[x] = inputs()
result = call(x)
got = result

got = got.to(expected)
wrong = expected.isfinite() & ~got.isfinite()
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
