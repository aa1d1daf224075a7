# /// issue
# title = "Compiled quantize_per_tensor fails for a transposed input"
# symptom = "An assertion about the output's strides fails, though eager mode works."
# cause = "Inductor expects the input's strides, but the kernel returns a contiguous tensor."
# workaround = "Make the input contiguous before the compiled function."
# needs = ["torch"]
# ops = ["quantize_per_tensor"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.12.1"] }]
# good = [{ measured = ["torch>=2.3.0,<=2.11.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198307"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    return torch.quantize_per_tensor(x, 0.1, 128, torch.quint8)


x = torch.randn(6, 5).t()
function(x)
try:
    torch.compile(function)(x)
except AssertionError as error:
    if "expected size" not in str(error):
        raise
    sys.exit(str(error).splitlines()[0])
