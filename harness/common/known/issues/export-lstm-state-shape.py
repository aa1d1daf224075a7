# /// issue
# title = "An exported LSTM returns states with an extra dimension"
# symptom = "After run_decompositions, the final states have four dimensions instead of three. Nothing raises."
# cause = "Not known."
# workaround = "Reshape the states."
# needs = ["torch"]
# ops = ["export", "LSTM"]
# mode = "export"
# finding = ['^LSTM under torch.export', 'its shape is']
# affected = [{ measured = ["torch>=2.3.0,<=2.12.1"] }]
# good = [{ measured = ["torch==2.2.2"] }, { measured = ["torch>=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/151200"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
model = torch.nn.LSTM(6, 8, batch_first=True).eval()
x = torch.randn(2, 5, 6)
exported = torch.export.export(model, (x,)).run_decompositions()
shape = exported.module()(x)[1][0].shape
if shape != model(x)[1][0].shape:
    sys.exit(f"the hidden state has the shape {tuple(shape)}")
