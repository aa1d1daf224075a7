# /// issue
# title = "The compiled gradient of slice_scatter followed by sum is wrong"
# symptom = "The base tensor's gradient is wrong outside the replaced slice. Nothing raises."
# cause = "The result inherits a stride of 0 from the broadcast gradient, so the slice's mask becomes a constant."
# workaround = "Build the tensor with cat."
# needs = ["torch"]
# ops = ["slice_scatter", "sum"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.5.1,<=2.8.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.3.0"] }, { measured = ["torch>=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/180164"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x, patch):
    return torch.slice_scatter(x, patch, dim=1, start=0, end=3).sum(1)


x, patch = torch.randn(2, 9, 16, requires_grad=True), torch.randn(2, 3, 16)
(expected,) = torch.autograd.grad(function(x, patch).sum(), x)
(result,) = torch.autograd.grad(torch.compile(function)(x, patch).sum(), x)
if not torch.equal(result, expected):
    sys.exit("the gradient differs from eager mode's")
