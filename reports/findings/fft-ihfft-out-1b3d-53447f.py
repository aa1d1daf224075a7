"""fft.ihfft2 (sample=3, out= transposed) gives a wrong result: against the plain call in contiguous float64, it has
7+0j for -4.801-0j."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def junk_like(tensor):
    return torch.full_like(tensor, float("nan") if tensor.is_floating_point() else 7)


def inputs(seed=44691):
    torch.default_generator.manual_seed(seed)
    x = (torch.rand((5, 6, 7)) * 17.9) + (-8.97)
    return [x]


def call(x):
    out = junk_like(torch.fft.ihfft2(x, dim=0))
    out = out.transpose(0, -1).contiguous().transpose(0, -1)
    torch.fft.ihfft2(x, dim=0, out=out)
    return out


def twin(x):
    return torch.fft.ihfft2(x, dim=0)


[x] = inputs()
x = x.double()
result = twin(x)
expected = result

[x] = inputs()
result = call(x)
got = result

got = got.to(expected)
wrong = (got - expected).abs() > 5.9
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
