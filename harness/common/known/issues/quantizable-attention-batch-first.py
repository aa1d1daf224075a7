# /// issue
# title = "Preparing MultiheadAttention for quantisation drops batch_first"
# symptom = "The module made for calibration takes the batch for the time axis. Nothing raises."
# cause = "from_float does not pass batch_first on."
# workaround = "Use batch_first=False and transpose the input."
# needs = ["torch"]
# ops = ["MultiheadAttention", "quantization.prepare"]
# mode = "quantized"
# affected = [{ measured = ["torch>=1.12.1,<=1.13.1"] }]
# good = [{ measured = ["torch>=2.0.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/91435"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
attention = torch.nn.MultiheadAttention(8, 2, batch_first=True).eval()
attention.qconfig = torch.quantization.default_qconfig
observed = torch.nn.quantizable.MultiheadAttention.from_float(attention)
if not observed.batch_first:
    sys.exit("the module made for calibration is not batch_first")
