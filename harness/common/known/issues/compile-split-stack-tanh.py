# /// issue
# title = "Compiled split, stack and tanh along dim=-1 misplace values"
# symptom = "With Inductor's freezing on, the last two axes are swapped. Nothing raises."
# cause = "Not known."
# workaround = "Turn Inductor's freezing off."
# needs = ["torch"]
# ops = ["split", "stack", "tanh"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0,<=2.3.1"] }]
# good = [{ measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/121227"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch._inductor.config

torch.manual_seed(0)
torch._inductor.config.freezing = True


def function(x):
    return torch.tanh(torch.stack(torch.split(x, [4, 4, 4, 4], dim=-1), dim=-1))


x = torch.randn(2, 16)
with torch.no_grad():
    if not torch.allclose(torch.compile(function)(x), function(x), atol=1e-4):
        sys.exit("the values are in the wrong places")
