# /// issue
# title = "The gradient of abs is wrong for tiny complex values"
# symptom = "For magnitudes near 1e-23, the gradient is 0 or NaN instead of a unit number. Nothing raises."
# cause = "Not known."
# workaround = "Compute in complex128."
# needs = ["torch"]
# ops = ["abs"]
# mode = "eager"
# finding = ['^complex \(near silence.*abs\(\)', 'wrong gradient']
# affected = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# good = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/96543"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
spectrum = torch.full((32,), 2e-23 + 1e-23j, requires_grad=True)
spectrum.abs().sum().backward()
if not torch.allclose(spectrum.grad, torch.full((32,), (2 + 1j) / 5**0.5), atol=1e-3):
    sys.exit(f"the gradient is {spectrum.grad[0].item()}")
