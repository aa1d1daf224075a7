"""matrix_exp (bfloat16) gives a wrong result, from the kernel linalg_matrix_exp: against the same call in contiguous
float64, 25 of 25 values are NaN or infinite, and none should be."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def inputs(seed=84510):
    torch.default_generator.manual_seed(seed)
    x = (torch.rand((5, 5)) * 16.9) + (-8.48)
    x = x.to(torch.bfloat16)
    return [x]


def call(x):
    return torch.matrix_exp(x)


[x] = inputs()
x = x.double()
result = call(x)
expected = result

[x] = inputs()
result = call(x)
got = result

got = got.to(expected)
wrong = expected.isfinite() & ~got.isfinite()
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
