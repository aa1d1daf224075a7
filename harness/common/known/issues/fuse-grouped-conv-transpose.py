# /// issue
# title = "Folding batch norm into a grouped transposed convolution gives a wrong weight"
# symptom = "For a depthwise layer, the fused weight has the wrong shape, and the fusion does not raise."
# cause = "The scale is broadcast along the weight's second dimension as if there were one group."
# workaround = "Do not fuse grouped transposed convolutions."
# needs = ["torch"]
# ops = ["fuse_conv_bn_eval", "ConvTranspose1d"]
# mode = "eager"
# finding = ['^fuse_conv_bn_eval \(layer=ConvTranspose1d.*groups=']
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/184076"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
conv = torch.nn.ConvTranspose1d(4, 4, 3, groups=4).eval()
norm = torch.nn.BatchNorm1d(4).eval()
norm.running_var.uniform_(0.2, 3)
fused = torch.nn.utils.fusion.fuse_conv_bn_eval(conv, norm, transpose=True)
if fused.weight.shape != conv.weight.shape:
    sys.exit(f"the fused weight has the shape {tuple(fused.weight.shape)}")
