"""narrow_copy (out= transposed) gives a wrong result, from the kernel narrow_copy: against the plain call in
contiguous float64, it has 5.614 for -8.959."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def junk_like(tensor):
    return torch.full_like(tensor, float("nan") if tensor.is_floating_point() else 7)


def inputs(seed=4512):
    torch.default_generator.manual_seed(seed)
    x = (torch.rand((5, 5, 5)) * 17.7) + (-8.97)
    return [x]


def call(x):
    out = junk_like(torch.narrow_copy(x, 1, 2, 2))
    out = out.transpose(0, -1).contiguous().transpose(0, -1)
    torch.narrow_copy(x, 1, 2, 2, out=out)
    return out


def twin(x):
    return torch.narrow_copy(x, 1, 2, 2)


[x] = inputs()
x = x.double()
result = twin(x)
expected = result

[x] = inputs()
result = call(x)
got = result

got = got.to(expected)
wrong = (got - expected).abs() > 7.29
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
