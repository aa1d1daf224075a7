# /// issue
# title = "hardswish has the wrong gradient at -3 and 3"
# symptom = "The gradients are -0.5 and 1.5, not 0 and 1. Nothing raises."
# cause = "At the two knees, the kernel takes the slope of the curved part between them."
# workaround = "Where the knees matter, use torch.where to give 0 for x <= -3 and x for x >= 3."
# needs = ["torch"]
# ops = ["hardswish"]
# mode = "eager"
# affected = [{ measured = ["torch>=1.12.1,<=2.7.1"] }]
# good = [{ measured = ["torch>=2.8.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/147801"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

x = torch.tensor([-3.0, 3.0], requires_grad=True)
F.hardswish(x).sum().backward()
if x.grad.tolist() != [0.0, 1.0]:
    sys.exit(f"the gradients at -3 and 3 are {x.grad.tolist()}")
