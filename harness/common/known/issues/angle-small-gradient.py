# /// issue
# title = "The gradient of angle is NaN for small complex values"
# symptom = "For magnitudes near 1e-13, the gradient is NaN, though that of atan2 is finite. Nothing raises."
# cause = "Not known."
# workaround = "Use atan2(x.imag, x.real)."
# needs = ["torch"]
# ops = ["angle"]
# mode = "eager"
# finding = ['^complex \(near silence\)', 'wrong gradient']
# affected = [{ measured = ["torch>=1.12.1,<=1.13.1"] }]
# good = [{ measured = ["torch>=2.0.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/98276"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
spectrum = torch.full((32,), 3e-14 + 4e-14j, requires_grad=True)
spectrum.angle().sum().backward()
if not spectrum.grad.isfinite().all():
    sys.exit(f"the gradient is {spectrum.grad[0].item()}")
