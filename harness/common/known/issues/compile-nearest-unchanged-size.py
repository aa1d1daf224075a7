# /// issue
# title = "Compiled nearest interpolation resamples a dimension that keeps its size"
# symptom = "With a scale factor too small to change a size, other rows are picked than in eager mode. Nothing raises."
# cause = "Eager mode copies such a dimension, and the compiled code applies the factor."
# workaround = "Pass size instead of scale_factor."
# needs = ["torch"]
# ops = ["interpolate"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198201"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)


def stretch(x):
    return F.interpolate(x, scale_factor=(1.1, 2.0), mode="nearest")


x = torch.randn(1, 2, 8, 10)
if not torch.equal(torch.compile(stretch)(x), stretch(x)):
    sys.exit("the result differs from eager mode's")
