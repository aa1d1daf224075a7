# /// issue
# title = "Compiled cumsum into an integer out converts after summing"
# symptom = "Eager mode converts first, so the values differ. Nothing raises."
# cause = "The compiler's version of cumsum does not take its dtype from out."
# workaround = "Convert the input to the type of out first."
# needs = ["torch"]
# ops = ["cumsum"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.2,<=2.11.0"] }]
# good = [{ measured = ["torch>=2.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/117623"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def function(x, out):
    return torch.cumsum(x, 0, out=out)


x = torch.tensor([0.6, 0.7, 1.8])
expected = function(x, torch.zeros(3, dtype=torch.int32))
result = torch.compile(function)(x, torch.zeros(3, dtype=torch.int32))
if not torch.equal(result, expected):
    sys.exit(f"{result.tolist()}, not {expected.tolist()}")
