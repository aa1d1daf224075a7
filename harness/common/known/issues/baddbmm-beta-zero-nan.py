# /// issue
# title = "baddbmm with beta=0 keeps NaNs that were in its output"
# symptom = "For small matrices, a NaN that the output buffer held before the call stays in the result. Nothing raises."
# cause = "The kernel reads the output's old contents although beta is 0."
# workaround = "Use bmm when beta is 0."
# needs = ["torch"]
# ops = ["baddbmm"]
# mode = "eager"
# finding = ['^baddbmm \(.*beta=0', 'NaN']
# affected = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# good = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/96037"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
a, b = torch.randn(2, 3, 4), torch.randn(2, 4, 3)
out = torch.full((2, 3, 3), float("nan"))
torch.baddbmm(torch.zeros(2, 3, 3), a, b, beta=0, out=out)
if not torch.allclose(out, a @ b, atol=1e-5):
    sys.exit("what the output held before shows in the result")
