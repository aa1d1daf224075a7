# /// issue
# title = "nll_loss cannot be differentiated for a permuted 4-D input"
# symptom = "backward raises, though inputs with other numbers of dimensions work."
# cause = "The 4-D path does not make its input contiguous, and the gradient takes the input's strides."
# workaround = "Call contiguous() on the input."
# needs = ["torch"]
# ops = ["nll_loss"]
# mode = "eager"
# signature = ['grad_input must be contiguous']
# finding = ['grad_input must be contiguous']
# affected = [{ measured = ["torch>=1.12.1"] }]
# links = ["https://github.com/pytorch/pytorch/pull/175246"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
log_probs = torch.randn(2, 5, 3, 7, requires_grad=True)
loss = F.nll_loss(log_probs.permute(0, 3, 1, 2), torch.randint(7, (2, 5, 3)))
try:
    loss.backward()
except RuntimeError as error:
    if "grad_input must be contiguous" not in str(error):
        raise
    sys.exit(str(error))
