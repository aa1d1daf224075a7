# /// issue
# title = "scaled_dot_product_attention gives NaN for is_causal with a negative scale"
# symptom = "The output holds NaN, though the same mask as attn_mask works. Nothing raises."
# cause = "The CPU's flash kernel sets future scores to -inf before it scales them, which makes them +inf. No public report was found."
# workaround = "Negate the query, and pass a positive scale."
# needs = ["torch"]
# ops = ["scaled_dot_product_attention"]
# mode = "eager"
# finding = ['^scaled_dot_product_attention \(.*scale=-', '\bis_causal\b', 'NaN or infinite|all is finite']
# affected = [{ measured = ["torch>=2.3.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.2.2"] }]
# links = ["https://github.com/pytorch/pytorch/blob/v2.8.0/aten/src/ATen/native/cpu/FlashAttentionKernel.cpp"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
query, key, value = torch.randn(3, 2, 2, 6, 8)
result = F.scaled_dot_product_attention(query, key, value, is_causal=True, scale=-0.5)
expected = F.scaled_dot_product_attention(-query, key, value, is_causal=True, scale=0.5)
if not torch.allclose(result, expected, atol=1e-4):
    sys.exit(f"the result is wrong, and {result.isnan().sum()} of its {result.numel()} values are NaN")
