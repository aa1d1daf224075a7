# /// issue
# title = "A long bfloat16 sum over a transposed tensor is far too small"
# symptom = "Adding 1,500 ones over several axes gives much less than 1,500. Nothing raises."
# cause = "The partial sums are kept in bfloat16."
# workaround = "Pass dtype=torch.float32."
# needs = ["torch"]
# ops = ["sum"]
# mode = "eager"
# finding = ['^(sum|mean|nansum|nanmean) \(.*bfloat16', 'wrong result']
# affected = [{ measured = ["torch>=1.12.1,<=2.2.2"] }]
# good = [{ measured = ["torch>=2.3.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/83149"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

total = torch.ones(20, 25, 4, 3, dtype=torch.bfloat16).transpose(2, 3).sum((0, 1, 2))
if (total.float() / 1500 - 1).abs().max() > 0.02:
    sys.exit(f"1,500 ones add up to {float(total[0])}")
