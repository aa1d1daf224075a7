# /// issue
# title = "norm on the CPU is inaccurate for a long float32 tensor"
# symptom = """Over tens of millions of elements the norm is off by far more than the root of the summed squares \
#   is. Nothing raises."""
# cause = "The squares are added one after another in float32."
# workaround = "Use x.square().sum().sqrt(), or float64."
# needs = ["torch"]
# ops = ["norm"]
# mode = "eager"
# affected = [{ measured = ["torch>=1.12.1,<=2.15.0"] }]
# good = [{ measured = ["torch>=2.16.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/68326"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = torch.randn(40000000)
error = abs(x.norm().item() / x.square().sum().sqrt().item() - 1)
if error > 1e-3:
    sys.exit(f"the norm is off by {error:.2g} of itself")
