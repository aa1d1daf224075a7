# /// issue
# title = "Fused SGD on the CPU leaves most of a bfloat16 parameter unchanged"
# symptom = "Only the elements after the last whole vector are updated. Nothing raises."
# cause = "The vectorised part of the kernel for 16-bit types does not update the parameter."
# workaround = "Pass fused=False."
# needs = ["torch"]
# ops = ["SGD"]
# mode = "eager"
# finding = ['^SGD \(b?float16.*fused', 'wrong result']
# affected = [{ measured = ["torch>=2.4.1,<=2.13.0"] }]
# good = [{ measured = ["torch>=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/191763"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def step(fused):
    weight = torch.ones(200, dtype=torch.bfloat16, requires_grad=True)
    weight.grad = torch.ones_like(weight)
    torch.optim.SGD([weight], lr=0.25, fused=fused).step()
    return weight


if not torch.equal(step(True), step(False)):
    sys.exit("the fused step differs from the plain one")
