# /// issue
# title = "A traced function rounds halves away from zero"
# symptom = "Once the graph is optimised, round gives 3 for 2.5, where eager mode gives 2. Nothing raises."
# cause = "The fused kernel rounds otherwise than the eager one."
# workaround = "Run under torch.jit.optimized_execution(False)."
# needs = ["torch"]
# ops = ["jit.trace", "round"]
# mode = "script"
# affected = [{ measured = ["torch>=1.12.1,<=1.13.1"] }]
# good = [{ measured = ["torch>=2.0.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/103465"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def frames(samples, hop):
    return torch.round(samples / hop).int()


samples, hop = torch.tensor([400, 720, 1040]), torch.tensor([160, 160, 160])
traced = torch.jit.trace(frames, (samples, hop))
for _ in range(4):
    if not torch.equal(traced(samples, hop), frames(samples, hop)):
        sys.exit("the traced function rounds halves otherwise than eager mode")
