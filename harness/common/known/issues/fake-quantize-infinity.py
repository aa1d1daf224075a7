# /// issue
# title = "Fake quantisation turns +inf into the lowest level"
# symptom = "+inf is clamped to the wrong end. Nothing raises."
# cause = "The value is converted to an integer before it is clamped, and on x86 infinity becomes the lowest integer."
# workaround = "Clamp the input to the quantised range first."
# needs = ["torch"]
# ops = ["fake_quantize_per_tensor_affine"]
# mode = "quantized"
# affected = [{ measured = ["torch>=1.12.1,<=2.8.0"] }]
# good = [{ measured = ["torch>=2.9.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/155109"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

x = torch.tensor([float("inf"), -float("inf")]).repeat(20)
result = torch.fake_quantize_per_tensor_affine(x, 0.5, 0, -128, 127)
if not torch.equal(result, x.clamp(-64, 63.5)):
    sys.exit(f"infinities become {result[:2].tolist()}")
