# /// issue
# title = "Compiled attention always takes the softmax over the last dimension"
# symptom = "Attention that normalises over another dimension gives ordinary attention's result. Nothing raises."
# cause = "The pattern that fuses attention does not compare the softmax's dimension."
# workaround = "Keep the softmax outside the compiled function."
# needs = ["torch"]
# ops = ["softmax", "matmul"]
# mode = "compile"
# finding = ['^attention under torch.compile \(.*dim=', 'wrong result']
# affected = [{ measured = ["torch>=2.4.1,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.3.1"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/196468"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def attend(q, k, v):
    return (q @ k.transpose(-2, -1)).div(4.0).softmax(dim=2) @ v


q, k, v = torch.randn(3, 2, 2, 6, 16).unbind()
with torch.no_grad():
    if not torch.allclose(torch.compile(attend)(q, k, v), attend(q, k, v), atol=1e-4):
        sys.exit("the result differs from eager mode's")
