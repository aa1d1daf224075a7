# /// issue
# title = "Compiled binary_cross_entropy takes its dtype from the weight"
# symptom = "A bfloat16 loss comes back as float32. Nothing raises."
# cause = "The compiler's decomposition promotes the types of all its inputs, where the kernel keeps that of the first."
# workaround = "Convert the weight to the input's type."
# needs = ["torch"]
# ops = ["binary_cross_entropy"]
# mode = "compile"
# finding = ['^binary_cross_entropy under torch.compile', 'float32 weights', 'its type is float32']
# affected = [{ measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/197098"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)


def function(p, target, weight):
    return F.binary_cross_entropy(p, target, weight)


inputs = torch.rand(4, 6).bfloat16(), torch.rand(4, 6).round().bfloat16(), torch.rand(6)
expected, result = function(*inputs), torch.compile(function)(*inputs)
if result.dtype != expected.dtype:
    sys.exit(f"the loss is {result.dtype}, not {expected.dtype}")
