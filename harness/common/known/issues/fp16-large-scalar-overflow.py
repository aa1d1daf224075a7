# /// issue
# title = "Dividing float16 by a large scalar on the CPU gives 0"
# symptom = "A scalar above 65504 acts as infinity, though the result would fit. Nothing raises."
# cause = "The scalar is converted to float16 before the operation."
# workaround = "Compute in float32."
# needs = ["torch"]
# ops = ["div", "mul"]
# mode = "eager"
# affected = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# good = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/pull/98820"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = torch.tensor([2000.0, 30000.0], dtype=torch.float16)
if not torch.allclose((x / 131072.0).float(), x.float() / 131072.0, rtol=1e-2):
    sys.exit(f"the quotient is {(x / 131072.0).tolist()}")
