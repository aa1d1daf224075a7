# /// issue
# title = "A compiled update after an indexed write reads overwritten elements"
# symptom = "An indexed write followed by an in-place add of the flipped tensor gives wrong values. Nothing raises."
# cause = "The copy back into the input is fused with a read of the input at other positions."
# workaround = "Do the second update out of place."
# needs = ["torch"]
# ops = ["index_put_", "flip", "add_"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.5.1,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.4.1"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198270"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x, rows):
    x[rows] = x * 3
    x.add_(x.flip(0))
    return x


x, rows = torch.randn(6, 16), torch.arange(6)
if not torch.allclose(torch.compile(function)(x.clone(), rows), function(x.clone(), rows)):
    sys.exit("the result differs from eager mode's")
