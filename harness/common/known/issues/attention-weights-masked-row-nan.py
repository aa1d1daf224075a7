# /// issue
# title = "MultiheadAttention gives NaN for a masked head only if weights are asked for"
# symptom = "With a fully masked row, the output is finite for need_weights=False and NaN for need_weights=True."
# cause = "Not known."
# workaround = "Pass need_weights=False, or leave a key unmasked in each row."
# needs = ["torch"]
# ops = ["MultiheadAttention"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.5.1"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/160064"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
attention = torch.nn.MultiheadAttention(8, 2, batch_first=True)
x = torch.randn(1, 6, 8)
mask = torch.zeros(2, 6, 6, dtype=torch.bool)
mask[1] = True
with_weights = attention(x, x, x, attn_mask=mask, need_weights=True)[0]
without = attention(x, x, x, attn_mask=mask, need_weights=False)[0]
if not torch.allclose(with_weights, without, atol=1e-5, equal_nan=True):
    sys.exit("the output depends on need_weights")
