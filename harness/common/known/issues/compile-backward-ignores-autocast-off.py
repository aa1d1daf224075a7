# /// issue
# title = "A compiled backward pass ignores autocast(enabled=False)"
# symptom = "The gradient of a float32 region inside autocast has only bfloat16's precision. Nothing raises."
# cause = "The backward graph is traced under the autocast state around the call."
# workaround = "Turn autocast off outside the compiled function."
# needs = ["torch"]
# ops = ["autocast", "matmul"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/179804"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def project(x, weight):
    with torch.autocast("cpu", enabled=False):
        return x @ weight


def gradient(function):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = function(x, weight)
    return torch.autograd.grad(y, weight, upstream)[0]


x, weight, upstream = torch.randn(8, 32), torch.randn(32, 16, requires_grad=True), torch.randn(8, 16)
if not torch.allclose(gradient(torch.compile(project)), gradient(project), atol=1e-4):
    sys.exit("the gradient of the float32 region has only bfloat16's precision")
