# /// issue
# title = "TransformerEncoder returns fewer frames in inference"
# symptom = "Frames that are padding in every example are missing from the output. Nothing raises."
# cause = "The nested tensor of the fast path is padded only to the longest example."
# workaround = "Pass enable_nested_tensor=False."
# needs = ["torch"]
# ops = ["TransformerEncoder"]
# mode = "eager"
# finding = ['^Transformer(Encoder)? \(.*padding=right padding', 'no_grad|inference.mode', 'must match the size|its shape is|expecting key_padding_mask shape']
# affected = [{ measured = ["torch>=1.12.1,<=2.0.1"] }]
# good = [{ measured = ["torch>=2.1.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/97111"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
encoder = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=True).eval()
x = torch.randn(2, 9, 16)
padding = torch.arange(9) >= torch.tensor([[6], [4]])
with torch.no_grad():
    result = encoder(x, src_key_padding_mask=padding)
if result.shape != x.shape:
    sys.exit(f"9 frames went in and {result.shape[1]} came out")
