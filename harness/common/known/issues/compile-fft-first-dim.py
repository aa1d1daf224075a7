# /// issue
# title = "torch.compile raises for an FFT along the first axis"
# symptom = "An assertion about the result's strides fails."
# cause = "The compiler predicts other strides than the kernel gives."
# workaround = "Move the axis to the end first."
# needs = ["torch"]
# ops = ["fft"]
# mode = "compile"
# finding = ['fft.* under torch.compile', 'raises AssertionError: expected size']
# affected = [{ measured = ["torch==2.0.0"] }, { measured = ["torch>=2.7.1,<=2.11.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.6.0"] }, { measured = ["torch>=2.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/167636"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

try:
    torch.compile(lambda x: torch.fft.fft(x, dim=0))(torch.ones(8, 3, 5))
except Exception as error:
    if "stride" not in str(error):
        raise
    sys.exit(" ".join(str(error).split())[:200])
