# /// issue
# title = "The Transformer encoder's fast path takes a float mask for a boolean one"
# symptom = "In evaluation under no_grad, an additive bias hides every place where it is not 0. Nothing raises."
# cause = "The fast path converts the mask to booleans."
# workaround = "Call torch.backends.mha.set_fastpath_enabled(False), or keep gradients enabled."
# needs = ["torch"]
# ops = ["TransformerEncoderLayer", "TransformerEncoder", "MultiheadAttention"]
# mode = "eager"
# finding = ['^(TransformerEncoder|MultiheadAttention)', '(attn_mask|padding)=bias', 'no_grad|inference_mode', 'gives']
# affected = [{ measured = ["torch>=2.0.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=1.13.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/118628"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, 0.0, batch_first=True).eval()
x, bias = torch.randn(3, 9, 16), torch.randn(9, 9)
with_gradients = layer(x, bias)
with torch.no_grad():
    error = (layer(x, bias) - with_gradients).abs().max()
if not error < 1e-3:
    sys.exit(f"under no_grad the output is off by {error:.3g}")
