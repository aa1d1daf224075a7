# /// issue
# title = "torch.compile gives a wrong gradient for reflection padding with a negative amount"
# symptom = "Nothing raises."
# cause = "Not known."
# workaround = "Slice the input first, and pad by amounts that are not negative."
# needs = ["torch"]
# ops = ["pad"]
# mode = "compile"
# finding = ['pad.* under torch.compile', 'mode=reflect', '=-1', 'wrong gradient']
# affected = [{ measured = ["torch==2.0.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/100793"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def pad(x):
    return F.pad(x, (-1, 0, 4, 4), mode="reflect")


x = torch.ones(2, 3, 5, 2, requires_grad=True)
eager, compiled = (torch.autograd.grad(function(x).sum(), x)[0] for function in (pad, torch.compile(pad)))
error = (compiled - eager).abs().max()
if not error < 1e-3:
    sys.exit(f"the gradient is off by {error:.3g}")
