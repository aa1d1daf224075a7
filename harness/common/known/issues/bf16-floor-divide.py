# /// issue
# title = "Floor division of two bfloat16 tensors misses the floor"
# symptom = "Some quotients are off by one, though the floor can be represented. Nothing raises."
# cause = "With a tensor as divisor, every intermediate step is rounded to bfloat16."
# workaround = "Divide in float32."
# needs = ["torch"]
# ops = ["floor_divide"]
# mode = "eager"
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/193754"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
a = torch.arange(400, 720, 4).bfloat16()
b = torch.full_like(a, 3)
if not torch.equal(torch.div(a, b, rounding_mode="floor").float(), (a.float() / 3).floor()):
    sys.exit("some quotients are not the floor, although bfloat16 can hold it")
