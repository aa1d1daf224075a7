# /// issue
# title = "Compiled amin of uint8 values is wrong"
# symptom = "The minimum of a long row of positive values differs from eager mode's. Nothing raises."
# cause = "Vector lanes that the load leaves at zero take part in the reduction."
# workaround = "Convert to int32 first."
# needs = ["torch"]
# ops = ["amin"]
# mode = "compile"
# affected = [{ measured = ["torch==2.11.0"] }, { measured = ["torch>=2.15.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.10.0"] }, { measured = ["torch>=2.12.1,<=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/191543"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    return x.amin(-1)


x = torch.randint(10, 200, (3, 128), dtype=torch.uint8)
if not torch.equal(torch.compile(function)(x), function(x)):
    sys.exit("the minimum differs from eager mode's")
