# /// issue
# title = "A call under no_grad inside autocast cuts off later gradients"
# symptom = "A layer that first ran under no_grad gets no gradient from a later call in the same autocast region."
# cause = "The cast weight is cached without a graph and then used again."
# workaround = "Pass cache_enabled=False to autocast."
# needs = ["torch"]
# ops = ["autocast", "no_grad", "Linear"]
# mode = "eager"
# finding = ['autocast=', 'after a call under no_grad', 'it is None']
# affected = [{ measured = ["torch>=1.12.1,<=2.10.0"] }]
# good = [{ measured = ["torch>=2.11.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/142234"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.Linear(8, 4)
head = torch.nn.Linear(4, 2)
x = torch.randn(3, 8)
with torch.autocast("cpu", dtype=torch.bfloat16):
    with torch.no_grad():
        layer(x)
    loss = head(layer(x)).float().sum()
loss.backward()
if layer.weight.grad is None:
    sys.exit("the weight got no gradient")
