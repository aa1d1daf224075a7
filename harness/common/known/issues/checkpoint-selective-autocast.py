# /// issue
# title = "Selective checkpointing fails under autocast when a weight is used twice"
# symptom = "backward raises if two checkpointed regions share a layer."
# cause = "The second forward takes the cast weight from autocast's cache, but its recomputation casts again."
# workaround = "Pass cache_enabled=False to autocast."
# needs = ["torch"]
# ops = ["checkpoint", "autocast"]
# mode = "eager"
# signature = ['encountered during backward but not found in storage']
# affected = [{ measured = ["torch>=2.13.0"] }]
# good = [{ measured = ["torch>=2.5.1,<=2.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/193338"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

torch.manual_seed(0)


def contexts():
    return create_selective_checkpoint_contexts([torch.ops.aten.addmm.default])


layer = torch.nn.Linear(8, 8)
x = torch.randn(3, 8, requires_grad=True)
with torch.autocast("cpu", dtype=torch.bfloat16):
    for _ in range(2):
        x = checkpoint(layer, x, use_reentrant=False, context_fn=contexts)
try:
    x.float().sum().backward()
except RuntimeError as error:
    if "encountered during backward" not in str(error):
        raise
    sys.exit(str(error))
