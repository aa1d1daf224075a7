# /// issue
# title = "Batch norm has a NaN gradient for a large channels-last float16 input"
# symptom = "The same input in contiguous layout has a finite gradient. Nothing raises."
# cause = "Not known."
# workaround = "Make the input contiguous, or normalise in float32."
# needs = ["torch"]
# ops = ["BatchNorm2d"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.2.2,<=2.6.0"] }]
# good = [{ measured = ["torch>=2.7.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/147303"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x, upstream = torch.rand(2, 16, 2, 200, 200).half()
grads = []
for layout in (torch.contiguous_format, torch.channels_last):
    leaf = x.clone(memory_format=layout).requires_grad_()
    torch.nn.BatchNorm2d(2)(leaf).backward(upstream)
    grads.append(leaf.grad)
assert grads[0].isfinite().all()
if not grads[1].isfinite().all():
    sys.exit("the gradient is not finite for a channels-last input")
