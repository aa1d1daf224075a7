# /// issue
# title = "log_softmax in float16 is infinite for very negative scores"
# symptom = "Along an axis other than the last, the result is infinite. Nothing raises."
# cause = "Not known."
# workaround = "Compute it in float32."
# needs = ["torch"]
# ops = ["log_softmax"]
# mode = "eager"
# finding = ['\(float16.*dim=.*from the kernel log_softmax:']
# affected = [{ measured = ["torch>=2.2.2,<=2.7.1"] }]
# good = [{ measured = ["torch>=2.8.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/158310"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
x = (torch.randn(4, 3, 42) * 100 - 20000).half()
result, expected = x.log_softmax(1).float(), x.float().log_softmax(1)
if not torch.allclose(result, expected, rtol=1e-2, atol=1e-2):
    sys.exit(f"off by {(result - expected).abs().max():g}")
