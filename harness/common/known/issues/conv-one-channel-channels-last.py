# /// issue
# title = "conv2d is wrong for one input channel and a channels-last weight"
# symptom = "The output differs from that for a contiguous weight. Nothing raises."
# cause = "Not known."
# workaround = "Leave the first layer's weight contiguous."
# needs = ["torch"]
# ops = ["conv2d"]
# mode = "eager"
# finding = ['^[cC]onv2d ', 'channels=1|groups=', '(weight|layer) (channels last|with its)']
# affected = [{ measured = ["torch==1.12.1"] }]
# good = [{ measured = ["torch>=1.13.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/82060"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
x, weight = torch.randn(1, 1, 50, 80), torch.randn(16, 1, 3, 3)
error = (F.conv2d(x, weight.to(memory_format=torch.channels_last)) - F.conv2d(x, weight)).abs().max()
if not error < 1e-3:
    sys.exit(f"the output is off by {error:.3g}")
