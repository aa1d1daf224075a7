# /// issue
# title = "torch.compile loses digits in a layer norm over millions of elements"
# symptom = "The error is over 50 times that of eager mode. Nothing raises."
# cause = "Not known."
# workaround = "Keep the norm out of the compiled function."
# needs = ["torch"]
# ops = ["layer_norm"]
# mode = "compile"
# finding = ['layer_norm under torch.compile', 'size \d=\d{4}', 'wrong result']
# affected = [{ measured = ["torch>=2.0.0,<=2.9.1"] }]
# good = [{ measured = ["torch>=2.10.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/143182"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def normalise(x):
    return F.layer_norm(x, x.shape[1:])


torch.manual_seed(0)
x = torch.randn(2, 8000, 1000)
exact = normalise(x.double())
eager, compiled = ((function(x) - exact).abs().max() for function in (normalise, torch.compile(normalise)))
if compiled > 50 * eager:
    sys.exit(f"the error is {compiled:.2g}, and {eager:.2g} in eager mode")
