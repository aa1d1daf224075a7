# /// issue
# title = "kaiser_window fails in bfloat16 on the CPU"
# symptom = "The call raises an internal assertion."
# cause = "The kernel returns float32 where the output is bfloat16."
# workaround = "Make the window in float32 and convert it."
# needs = ["torch"]
# ops = ["kaiser_window"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.1.0,<=2.2.2"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.0.1"] }, { measured = ["torch>=2.3.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/117230"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
try:
    torch.kaiser_window(64, dtype=torch.bfloat16)
except RuntimeError as error:
    if "INTERNAL ASSERT FAILED" not in str(error):
        raise
    sys.exit(str(error))
