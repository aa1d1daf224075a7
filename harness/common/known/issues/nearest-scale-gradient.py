# /// issue
# title = "Nearest interpolation has a wrong gradient for some fractional scales"
# symptom = "The gradient goes to other frames than the forward pass read. Nothing raises."
# cause = "Not known."
# workaround = "Pass size=, or recompute_scale_factor=True."
# needs = ["torch"]
# ops = ["interpolate"]
# mode = "eager"
# finding = ['^interpolate \(.*scale=\d\.\d', 'wrong gradient', 'finite differences']
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/97770"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = torch.randn(1, 2, 9, dtype=torch.double, requires_grad=True)
for scale in (1.1, 2.1):
    if not torch.autograd.gradcheck(torch.nn.Upsample(scale_factor=scale), x, raise_exception=False):
        sys.exit(f"at a scale of {scale}, the gradient differs from a finite difference")
