# /// issue
# title = "torch.compile gives a wrong gradient for average pooling with ceil_mode"
# symptom = "The frames in the last, partial window get too small a gradient. Nothing raises."
# cause = "Not known."
# workaround = "Pad the input by hand, and leave ceil_mode off."
# needs = ["torch"]
# ops = ["avg_pool1d", "avg_pool2d", "lp_pool1d"]
# mode = "compile"
# finding = ['(avg|lp)_pool\dd.* under torch.compile', 'ceil_mode', 'wrong gradient']
# affected = [{ measured = ["torch>=2.0.0,<=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198119"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def pool(x):
    return F.avg_pool1d(x, 3, 2, ceil_mode=True)


x = torch.ones(2, 3, 10, requires_grad=True)
eager, compiled = (torch.autograd.grad(function(x).sum(), x)[0] for function in (pool, torch.compile(pool)))
error = (compiled - eager).abs().max()
if not error < 1e-3:
    sys.exit(f"the gradient is off by {error:.3g}")
