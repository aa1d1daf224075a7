# /// issue
# title = "randn in bfloat16 on the CPU has no tails"
# symptom = "No draw lies further than about 3.3 from zero. Nothing raises."
# cause = "The kernel computes in bfloat16 itself."
# workaround = "Draw in float32 and convert."
# needs = ["torch"]
# ops = ["randn"]
# mode = "eager"
# finding = ['^(randn|normal_) \(bfloat16', 'it has 0 for 1']
# affected = [{ measured = ["torch>=1.12.1,<=2.11.0"] }]
# good = [{ measured = ["torch>=2.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/166853"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
largest = torch.randn(2000000, dtype=torch.bfloat16).abs().max().item()
if largest < 4:  # about 125 of the draws should lie beyond 4
    sys.exit(f"the largest of two million draws is {largest:g}")
