# /// issue
# title = "Fused Adam and AdamW on the CPU are wrong for a parameter or gradient that is not contiguous"
# symptom = "A strided parameter, or one whose gradient has another layout, gets other elements' updates. Nothing raises."
# cause = "The kernel walks the memory of the parameter, the gradient and the state in step, whatever their strides. No public report was found."
# workaround = "Pass fused=False."
# needs = ["torch"]
# ops = ["Adam", "AdamW"]
# mode = "eager"
# finding = ['^AdamW? \(.*\bfused\b', '\(.*(strided|transposed|channels last|reversed in memory|axes swapped|expanded).*\) gives (a wrong result|wrong values)']
# affected = [{ measured = ["torch>=2.4.1"] }]
# links = ["https://github.com/pytorch/pytorch/blob/v2.8.0/aten/src/ATen/native/cpu/FusedAdamKernel.cpp"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)
gradient = torch.randn(4, 6)
parameters = []
for fused in (False, True):
    parameter = torch.zeros(4, 6, requires_grad=True)
    parameter.grad = gradient.t().contiguous().t()
    torch.optim.AdamW([parameter], lr=0.1, fused=fused).step()
    parameters.append(parameter)
if not torch.allclose(*parameters, atol=1e-5):
    sys.exit("with a transposed gradient, the fused step differs from the plain one")
