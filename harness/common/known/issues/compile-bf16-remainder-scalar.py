# /// issue
# title = "Compiled remainder of bfloat16 by a scalar is a period off"
# symptom = "Near multiples of the divisor, the result differs from eager mode's by the whole divisor. Nothing raises."
# cause = "Eager mode rounds the scalar to bfloat16, and Inductor does not."
# workaround = "Compute in float32."
# needs = ["torch"]
# ops = ["remainder"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0,<=2.13.0"] }]
# good = [{ measured = ["torch>=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/186875"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def wrap(phase):
    return torch.remainder(phase, 6.2832)


phase = torch.tensor([6.28125, 12.5625, 1.0], dtype=torch.bfloat16)
if not torch.allclose(torch.compile(wrap)(phase), wrap(phase), atol=0.5):
    sys.exit("the result is a whole period away from eager mode's")
