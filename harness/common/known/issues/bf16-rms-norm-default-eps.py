# /// issue
# title = "RMSNorm in bfloat16 is far off for quiet input"
# symptom = """For a standard deviation of 0.05 and the default eps, the output is much smaller than in float32. \
#   Nothing raises."""
# cause = "Not known."
# workaround = "Normalise in float32."
# needs = ["torch"]
# ops = ["RMSNorm"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.4.1,<=2.6.0"] }]
# good = [{ measured = ["torch>=2.7.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/189581"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = torch.randn(4, 32) * 0.05
norm = torch.nn.RMSNorm(32, elementwise_affine=False)
if not torch.allclose(norm(x.bfloat16()).float(), norm(x), atol=0.1):
    sys.exit("the bfloat16 result is far from the float32 one")
