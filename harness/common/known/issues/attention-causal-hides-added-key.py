# /// issue
# title = "With is_causal, MultiheadAttention sees the key of add_bias_kv or add_zero_attn only if weights are asked for"
# symptom = "The output depends on need_weights. Nothing raises."
# cause = "Without weights the mask is dropped for the hint, and to a causal kernel the key that was added last lies in the future. No public report was found."
# workaround = "Pass the mask without is_causal."
# needs = ["torch"]
# ops = ["MultiheadAttention"]
# mode = "eager"
# finding = ['^MultiheadAttention \(.*\bis_causal\b', 'add_bias_kv|add_zero_attn', 'against need_weights=']
# affected = [{ measured = ["torch>=2.0.1"] }]
# links = ["https://github.com/pytorch/pytorch/blob/v2.8.0/torch/nn/functional.py"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
attention = torch.nn.MultiheadAttention(8, 2, add_bias_kv=True)
x = torch.randn(6, 2, 8)
causal = {"attn_mask": torch.ones(6, 6).triu(1).bool(), "is_causal": True}
with_weights, _ = attention(x, x, x, need_weights=True, **causal)
without_weights, _ = attention(x, x, x, need_weights=False, **causal)
if not torch.allclose(with_weights, without_weights, atol=1e-4):
    sys.exit(f"need_weights changes the output by {(with_weights - without_weights).abs().max():.2g}")
