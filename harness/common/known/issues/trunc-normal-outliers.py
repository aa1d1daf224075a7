# /// issue
# title = "trunc_normal_ puts values on the far lower bound"
# symptom = """With a small std, some values equal the bound, a hundred deviations away; often so in bfloat16. \
#   Nothing raises."""
# cause = "A uniform draw at the end of its range becomes infinite in erfinv and is then clamped."
# workaround = "Use normal_, or set the bounds to a few standard deviations."
# needs = ["torch"]
# ops = ["trunc_normal_"]
# mode = "eager"
# finding = ['^trunc_normal_ \(.*0\.02', 'wrong result']
# affected = [{ measured = ["torch>=1.12.1,<=2.11.0"] }]
# good = [{ measured = ["torch>=2.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/174997"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
weight = torch.nn.init.trunc_normal_(torch.empty(256, 256, dtype=torch.bfloat16), std=0.02)
if weight.abs().max() > 0.2:
    sys.exit(f"a value lies {float(weight.abs().max()) / 0.02:.0f} standard deviations from the mean")
