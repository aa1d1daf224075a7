# /// issue
# title = "CyclicLR's state cannot be saved"
# symptom = "torch.save of the scheduler's state_dict raises a TypeError."
# cause = "The state holds a weak reference to the scaling method."
# workaround = "Drop _scale_fn_ref from the state before saving it."
# needs = ["torch"]
# ops = ["CyclicLR"]
# mode = "eager"
# signature = ["cannot pickle 'WeakMethod' object"]
# finding = ['^CyclicLR ', 'cannot pickle']
# affected = [{ measured = ["torch==1.13.1"] }]
# good = [{ measured = ["torch==1.12.1"] }, { measured = ["torch>=2.0.0"] }]
# links = ["https://github.com/pytorch/pytorch/pull/91400"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import io

import torch

torch.manual_seed(0)
optimizer = torch.optim.SGD([torch.zeros(2, requires_grad=True)], lr=0.1, momentum=0.9)
scheduler = torch.optim.lr_scheduler.CyclicLR(optimizer, 0.01, 0.1)
try:
    torch.save(scheduler.state_dict(), io.BytesIO())
except TypeError as error:
    if "cannot pickle 'WeakMethod'" not in str(error):
        raise
    sys.exit(str(error))
