# /// issue
# title = "gather is wrong along the first axis for an expanded index"
# symptom = "It picks other elements than for a contiguous copy of the index. Nothing raises."
# cause = "A fast path takes the index for one that is expanded along all other axes."
# workaround = "Call index.contiguous()."
# needs = ["torch"]
# ops = ["gather", "take_along_dim"]
# mode = "eager"
# finding = ['^(gather|take_along_dim) ', 'index expanded']
# affected = [{ measured = ["torch>=2.0.0,<=2.5.1"] }]
# good = [{ measured = ["torch>=1.12.1,<=1.13.1"] }, { measured = ["torch>=2.6.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/129093"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = torch.randn(6, 50, 8)
index = torch.randint(6, (50, 1)).t()[:, :, None].expand(1, 50, 8)
wrong = (x.gather(0, index) != x.gather(0, index.contiguous())).sum()
if wrong:
    sys.exit(f"{wrong} of 400 values differ from those for a contiguous index")
