# /// issue
# title = "torch.compile corrupts memory in a product of padded, permuted tensors"
# symptom = "The process aborts, or the result is wrong."
# cause = "Not known."
# workaround = "Make the inputs contiguous before the compiled function."
# needs = ["torch"]
# ops = ["pad", "matmul"]
# mode = "compile"
# affected = [{ measured = ["torch==2.11.0"] }, { measured = ["torch>=2.15.0"] }]
# good = [{ measured = ["torch>=2.0.0,<=2.10.0"] }, { measured = ["torch>=2.12.1,<=2.14.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/196681"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested
if os.fork():
    status = os.wait()[1]
    sys.exit(f"the process dies of signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))

import torch
import torch.nn.functional as F


def product(x):
    y = F.gelu(x)
    return F.pad(y, (0, 0, 0, 0, 0, 26)) @ F.pad(y.permute(3, 2, 1, 0), (0, 0, 0, 26))


torch.manual_seed(0)
x = torch.randn(1, 8, 34, 34).contiguous(memory_format=torch.channels_last)
error = (torch.compile(product)(x) - product(x)).abs().max()
if not error < 1e-3:
    sys.exit(f"the result is off by {error:.3g}")
