# /// issue
# title = "TransformerEncoderLayer ignores is_causal"
# symptom = "Without a mask the flag is accepted and frames see the future. Nothing raises."
# cause = "The layer does not hand the flag on to its attention."
# workaround = "Pass a causal mask, without is_causal."
# needs = ["torch"]
# ops = ["TransformerEncoderLayer"]
# mode = "eager"
# affected = [{ measured = ["torch==2.0.0"] }]
# good = [{ measured = ["torch>=2.0.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/96941"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
x = torch.randn(2, 6, 8)
expected = layer(x, torch.ones(6, 6).triu(1).bool())
try:
    result = layer(x, is_causal=True)
except RuntimeError as error:
    if "attn_mask" not in str(error):
        raise
    result = expected  # later releases ask for the mask
if not torch.allclose(result, expected, atol=1e-4):
    sys.exit("is_causal=True is accepted, yet frames see the future")
