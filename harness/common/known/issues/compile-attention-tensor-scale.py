# /// issue
# title = "torch.compile raises for attention whose scale is a tensor"
# symptom = "Compiling attention that is spelled by hand fails where the scores are divided by a tensor."
# cause = "The pattern that fuses attention takes the tensor for a number."
# workaround = "Use a Python number as the scale."
# needs = ["torch"]
# ops = ["softmax", "matmul"]
# mode = "compile"
# finding = ['attention.* under torch.compile', 'tensor scale', 'raises']
# affected = [{ measured = ["torch>=2.12.1,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.0.0,<=2.11.0"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/191203"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def attend(query, key, value, bias, scale):
    return F.softmax(query @ key.transpose(-2, -1) / scale + bias, -1) @ value


arguments = [*(torch.randn(1, 2, 6, 8) for _ in range(3)), torch.randn(6, 6), torch.tensor(2.0)]
try:
    torch.compile(attend)(*arguments)
except Exception as error:
    if "scale" not in str(error):
        raise
    sys.exit(" ".join(str(error).split())[:200])
