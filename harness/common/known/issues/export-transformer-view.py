# /// issue
# title = "An exported one-head transformer layer cannot be decomposed"
# symptom = "run_decompositions raises about a view of the attention's output, though eager mode works."
# cause = "The graph holds a view of a permuted tensor whose strides do not allow it."
# workaround = "None known."
# needs = ["torch"]
# ops = ["export", "TransformerEncoderLayer"]
# mode = "export"
# finding = ['^Transformer.* under torch.export', 'Cannot view a tensor']
# affected = [{ measured = ["torch==2.5.1"] }]
# good = [{ measured = ["torch>=2.2.2,<=2.4.1"] }, { measured = ["torch>=2.6.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/159126"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
model = torch.nn.TransformerEncoderLayer(16, 1, 32, batch_first=True).eval()
x = torch.randn(4, 10, 16)
model(x)
exported = torch.export.export(model, (x,))
try:
    exported.run_decompositions()
except ValueError as error:
    if "Cannot view a tensor with shape" not in str(error):
        raise
    sys.exit(str(error).splitlines()[0])
