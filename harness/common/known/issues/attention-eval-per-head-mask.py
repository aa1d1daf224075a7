# /// issue
# title = "MultiheadAttention refuses a 3-D mask in inference"
# symptom = "The fast path raises over the mask's shape."
# cause = "The fast path takes every attn_mask to be 2-D."
# workaround = "Pass a clone of the query as the key, which turns the fast path off."
# needs = ["torch"]
# ops = ["MultiheadAttention"]
# mode = "eager"
# finding = ['mask for each head', 'mask shape should match input shape']
# affected = [{ measured = ["torch==2.0.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=1.13.1"] }, { measured = ["torch>=2.0.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/97409"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
attention = torch.nn.MultiheadAttention(8, 2, batch_first=True).eval()
x = torch.randn(3, 5, 8)
mask = (torch.rand(3 * 2, 5, 5) > 0.5) & ~torch.eye(5, dtype=torch.bool)
attention(x, x, x, attn_mask=mask)
try:
    with torch.no_grad():
        attention(x, x, x, attn_mask=mask)
except RuntimeError as error:
    if "mask" not in str(error).lower():
        raise
    sys.exit(str(error))
