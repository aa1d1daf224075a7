# /// issue
# title = "The compiled pseudo-inverse of a complex matrix is wrong"
# symptom = "The result differs from eager mode's. Nothing raises."
# cause = "Under a dispatch mode, a lazy conjugate inside the kernel is not applied."
# workaround = "Call pinv outside the compiled function."
# needs = ["torch"]
# ops = ["linalg.pinv"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.11.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.10.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198118"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    return torch.linalg.pinv(x)


x = torch.randn(4, 3, dtype=torch.complex64)
if not torch.allclose(torch.compile(function)(x), function(x), atol=1e-3):
    sys.exit("the pseudo-inverse differs from eager mode's")
