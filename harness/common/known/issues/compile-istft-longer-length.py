# /// issue
# title = "Compiled istft raises where length asks for padding"
# symptom = "Tracing with fake tensors fails; eager mode pads with zeros."
# cause = "The version of istft that is traced narrows the signal to the full length before it pads it."
# workaround = "Leave out length, and pad the result."
# needs = ["torch"]
# ops = ["istft"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.1.2,<=2.12.1"] }]
# good = [{ measured = ["torch>=2.13.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/183886"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(spectrum, window):
    return torch.istft(spectrum, 32, 16, window=window, length=200)


spectrum, window = torch.randn(2, 17, 11, dtype=torch.complex64), torch.hamming_window(32)
function(spectrum, window)
try:
    torch.compile(function)(spectrum, window)
except Exception as error:
    if "istft" not in str(error) or "fake" not in str(error).lower():
        raise
    sys.exit(" ".join(str(error).split())[:200])
