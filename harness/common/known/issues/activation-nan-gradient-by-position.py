# /// issue
# title = "hardtanh's gradient at NaN depends on the element's position"
# symptom = "Equal NaN inputs get different gradients in the body and in the tail of a tensor. Nothing raises."
# cause = "The vector and scalar kernels use opposite comparisons, which disagree for NaN."
# workaround = "Check for NaN before the activation."
# needs = ["torch"]
# ops = ["elu", "hardtanh"]
# mode = "eager"
# affected = [{ measured = ["torch>=1.12.1,<=2.15.0"] }]
# good = [{ measured = ["torch>=2.16.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/195075"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.full((67,), float("nan"), requires_grad=True)
F.hardtanh(x).sum().backward()
if len(x.grad.nan_to_num(2.0).unique()) > 1:
    sys.exit("equal elements got different gradients")
