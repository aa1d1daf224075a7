# /// issue
# title = "A strided grouped conv2d crashes in channels-last layout"
# symptom = "A forward and backward pass ends in a segmentation fault."
# cause = "Not known."
# workaround = "Keep the input and the weight contiguous."
# needs = ["torch"]
# ops = ["conv2d"]
# mode = "eager"
# affected = [{ measured = ["torch>=2.2.2,<=2.6.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.1.2"] }, { measured = ["torch>=2.7.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/136348"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
child = os.fork()
if not child:
    x = torch.randn(2, 8 * 67, 23, 12).to(memory_format=torch.channels_last).requires_grad_()
    weight = torch.randn(16, 67, 2, 1).to(memory_format=torch.channels_last).requires_grad_()
    y = F.conv2d(x, weight, stride=(2, 13), padding=(1, 14), groups=8)
    y.backward(torch.ones_like(y))
    os._exit(0)
status = os.waitpid(child, 0)[1]
if os.WIFSIGNALED(status):
    sys.exit(f"the process dies of signal {os.WTERMSIG(status)}")
assert status == 0
