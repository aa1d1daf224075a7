# /// issue
# title = "jit.freeze raises for a Linear before a BatchNorm1d over another axis"
# symptom = "Freezing fails with a message that sizes must match."
# cause = "The pass that folds the norm into the layer assumes that both work on the last axis."
# workaround = "Pass optimize_numerics=False."
# needs = ["torch"]
# ops = ["BatchNorm1d"]
# mode = "script"
# finding = ['BatchNorm1d.* under TorchScript', 'after=Linear']
# affected = [{ measured = ["torch>=2.0.0,<=2.1.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=1.13.1"] }, { measured = ["torch>=2.3.0,<=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/118990"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

model = torch.jit.script(torch.nn.Sequential(torch.nn.Linear(12, 16), torch.nn.BatchNorm1d(6)).eval())
try:
    torch.jit.freeze(model)(torch.ones(2, 6, 12))
except Exception as error:
    if "must match" not in str(error):
        raise
    sys.exit(" ".join(str(error).split())[:200])
