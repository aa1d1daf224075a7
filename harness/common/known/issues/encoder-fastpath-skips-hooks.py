# /// issue
# title = "TransformerEncoderLayer skips its submodules' hooks in inference"
# symptom = "In eval mode under no_grad, forward hooks on submodules are not called. Nothing raises."
# cause = "The fast path runs a fused kernel instead of the submodules."
# workaround = "Call the layer with gradients enabled."
# needs = ["torch"]
# ops = ["TransformerEncoderLayer", "register_forward_hook"]
# mode = "eager"
# finding = ['^TransformerEncoder.*with hooks, (no_grad|inference_mode)', 'wrong result']
# affected = [{ measured = ["torch>=1.12.1,<=2.4.1"] }]
# good = [{ measured = ["torch>=2.5.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/128413"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
layer.linear2.register_forward_hook(lambda module, inputs, output: output * 0.5)
x = torch.randn(2, 5, 16)
expected = layer(x)
with torch.no_grad():
    result = layer(x)
if not torch.allclose(result, expected, atol=1e-4):
    sys.exit("the hook has no effect under no_grad")
