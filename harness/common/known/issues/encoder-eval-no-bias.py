# /// issue
# title = "TransformerEncoderLayer without biases fails in eval mode"
# symptom = "With bias=False and batch_first=True, the layer trains but raises an AttributeError after eval()."
# cause = "The checks for the fast path take every bias to be a tensor."
# workaround = "Pass batch_first=False."
# needs = ["torch"]
# ops = ["TransformerEncoderLayer"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.1.0,<=2.2.2"] }]
# good = [{ measured = ["torch>=2.3.0"] }]
# links = ["https://github.com/pytorch/pytorch/pull/116760"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, bias=False)
x = torch.randn(2, 5, 16)
layer(x)
try:
    layer.eval()(x)
except AttributeError as error:
    if "'NoneType' object has no attribute" not in str(error):
        raise
    sys.exit(str(error))
