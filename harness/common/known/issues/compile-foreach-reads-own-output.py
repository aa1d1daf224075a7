# /// issue
# title = "A compiled in-place foreach operation reads what it has just written"
# symptom = "Adding a flipped tensor to itself gives wrong values. Nothing raises."
# cause = "The flip is fused into the kernel that overwrites its input."
# workaround = "Use add_ on each tensor."
# needs = ["torch"]
# ops = ["_foreach_add_", "flip"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.2.2,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.1.2"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198033"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    torch._foreach_add_([x], [x.flip(0)])
    return x


x = torch.randn(6, 16)
if not torch.allclose(torch.compile(function)(x.clone()), function(x.clone())):
    sys.exit("the result differs from eager mode's")
