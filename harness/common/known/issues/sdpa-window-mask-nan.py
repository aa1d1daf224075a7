# /// issue
# title = "scaled_dot_product_attention gives NaN under a window mask over more than 512 frames"
# symptom = "Every query that sees nothing in the first block of keys is NaN. Nothing raises."
# cause = "The fused kernel works in blocks of 512 keys, and subtracts -inf from -inf in one that is wholly masked."
# workaround = "Use the math backend, or a large negative bias in place of the mask."
# needs = ["torch"]
# ops = ["scaled_dot_product_attention"]
# mode = "eager"
# finding = ['^scaled_dot_product_attention \(.*keys=\d{3}', 'attn_mask=', 'NaN or infinite']
# affected = [{ measured = ["torch>=2.3.0,<=2.3.1"] }]
# good = [{ measured = ["torch>=2.0.0,<=2.2.2"] }, { measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/127055"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
query, key, value = torch.randn(3, 1, 2, 700, 8)
frames = torch.arange(700)
window = (frames[:, None] - frames).abs() <= 16
count = F.scaled_dot_product_attention(query, key, value, attn_mask=window).isnan().sum()
if count:
    sys.exit(f"{count} outputs are NaN")
