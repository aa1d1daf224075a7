# /// issue
# title = "Compiled Conv1d fails for a transposed one-channel signal"
# symptom = "An assertion about the output's strides fails, though eager mode works."
# cause = "Not known."
# workaround = "Copy the input with clone(memory_format=torch.contiguous_format)."
# needs = ["torch"]
# ops = ["Conv1d"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.0,<=2.8.0"] }]
# good = [{ measured = ["torch>=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/143121"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
conv = torch.nn.Conv1d(1, 8, 5, padding=2)
wave = torch.randn(4, 200, 1).transpose(1, 2)
conv(wave)
try:
    torch.compile(conv)(wave)
except AssertionError as error:
    if "expected size" not in str(error):
        raise
    sys.exit(str(error).splitlines()[0])
