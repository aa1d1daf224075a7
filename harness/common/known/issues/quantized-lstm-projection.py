# /// issue
# title = "A dynamically quantised LSTM with a projection cannot run"
# symptom = "quantize_dynamic accepts an LSTM with proj_size, and the result raises when it is called."
# cause = "Not known."
# workaround = "Leave such layers unquantised."
# needs = ["torch"]
# ops = ["quantize_dynamic", "LSTM"]
# mode = "quantized"
# finding = ['^quantize_dynamic ', 'proj_size=', 'raises']
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/74953"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.LSTM(8, 16, proj_size=4))
x = torch.randn(5, 2, 8)
model(x)
quantized = torch.quantization.quantize_dynamic(model, {torch.nn.LSTM})
try:
    quantized(x)
except RuntimeError as error:
    if "rows in the packB" not in str(error):
        raise
    sys.exit(str(error))
