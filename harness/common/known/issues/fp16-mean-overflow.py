# /// issue
# title = "mean overflows in float16 along a long axis"
# symptom = "The mean of 160,000 halves is infinite or NaN. Nothing raises."
# cause = "The sum is rounded to float16 before it is divided."
# workaround = "Pass dtype=torch.float32."
# needs = ["torch"]
# ops = ["mean"]
# mode = "eager"
# finding = ['^(nan)?mean \(float16|\(float16.*from the kernel mean:', 'NaN or infinite|has 0 for']
# affected = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# good = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/91597"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

mean = float(torch.full((160_000,), 0.5, dtype=torch.half).mean())
if not abs(mean - 0.5) < 0.01:
    sys.exit(f"the mean of halves is {mean}")
