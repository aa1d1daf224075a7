# /// issue
# title = "narrow_copy is wrong for an input that is not contiguous"
# symptom = "The values are in another order. Nothing raises."
# cause = "The kernel copies memory as if the input were contiguous."
# workaround = "Use narrow(...).clone()."
# needs = ["torch"]
# ops = ["narrow_copy"]
# mode = "eager"
# finding = ['^narrow_copy \(.*\bx (transposed|strided|with|reversed|expanded|channels)']
# affected = [{ measured = ["torch>=1.12.1,<=1.13.1"] }]
# good = [{ measured = ["torch>=2.0.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/91690"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

x = torch.arange(120.0).view(30, 4).t()
if not torch.equal(torch.narrow_copy(x, 1, 0, 30), x):
    sys.exit("a copy of the whole tensor differs from it")
