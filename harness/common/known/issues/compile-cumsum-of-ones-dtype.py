# /// issue
# title = "Compiled cumsum of a constant ignores its dtype argument"
# symptom = "Positions made as the cumulative sum of ones come out as int64. Nothing raises."
# cause = "The rewrite into arange uses the constant's dtype."
# workaround = "Convert the result with to()."
# needs = ["torch"]
# ops = ["cumsum", "ones"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.2.2,<=2.13.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.1.2"] }, { measured = ["torch>=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/189518"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def positions():
    return torch.ones(2, 10, dtype=torch.bool).cumsum(1, dtype=torch.float32)


result = torch.compile(positions)()
if result.dtype != torch.float32:
    sys.exit(f"the result is {result.dtype}")
