# /// issue
# title = "Compiled index_add of one random element gives a wrong result"
# symptom = "A random source that is added to zeros and also returned does not match the sum. Nothing raises."
# cause = "Not known."
# workaround = "Call index_add outside the compiled function."
# needs = ["torch"]
# ops = ["index_add"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0,<=2.1.2"] }]
# good = [{ measured = ["torch>=2.2.2"] }]
# links = ["https://github.com/pytorch/pytorch/issues/108963"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function():
    source = torch.rand(1, dtype=torch.float64)
    total = torch.zeros(1, dtype=torch.float64).index_add(0, torch.tensor([0]), source, alpha=2.0)
    return source, total / 2


source, result = torch.compile(function)()
if not torch.allclose(source, result):
    sys.exit(f"{source.item():g} and {result.item():g} should be equal")
