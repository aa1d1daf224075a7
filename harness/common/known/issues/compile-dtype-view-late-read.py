# /// issue
# title = "Compiled code reads a dtype view after its base was overwritten"
# symptom = "A result that was computed before an in-place write shows the written values. Nothing raises."
# cause = "Inductor evaluates the read through the view after the mutation of the input."
# workaround = "Mutate the input outside the compiled function."
# needs = ["torch"]
# ops = ["view", "setitem"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.4.1,<=2.15.0"] }]
# good = [{ measured = ["torch>=2.16.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198101"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    doubled = x.view(torch.int32) * 2
    doubled.add_(3)
    x[:, 1:3] = 7
    return doubled.view(torch.int64)


x = torch.randint(100, (3, 6))
if not torch.equal(torch.compile(function)(x.clone()), function(x.clone())):
    sys.exit("the result was computed from the input after it was overwritten")
