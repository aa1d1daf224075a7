# /// issue
# title = "Linear upsampling is wrong beyond 2**23 output samples"
# symptom = "Late samples of a long float32 signal are mixed with the wrong weights. Nothing raises."
# cause = "Not known."
# workaround = "Upsample in pieces."
# needs = ["torch"]
# ops = ["interpolate"]
# mode = "eager"
# affected = [{ measured = ["torch==1.12.1"] }, { measured = ["torch>=2.0.0"] }]
# good = [{ measured = ["torch==1.13.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/144643"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(1, 1, 4500000)
result = F.interpolate(x, size=9000000, mode="linear")[..., -100:]
expected = F.interpolate(x[..., -100:], size=200, mode="linear")[..., -100:]
if not torch.allclose(result, expected, atol=1e-3):
    sys.exit("the end of the long signal differs from the same samples upsampled alone")
