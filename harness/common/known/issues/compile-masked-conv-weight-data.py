# /// issue
# title = "A compiled convolution that masks its weight in place fails"
# symptom = """An assertion about strides fails for a layer that multiplies weight.data by a mask, though eager \
#   mode works."""
# cause = "Not known."
# workaround = "Pass weight * mask to conv2d."
# needs = ["torch"]
# ops = ["Conv2d", "mul_"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.5.1,<=2.5.1"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.1.0"] }, { measured = ["torch>=2.8.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/136837"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


class MaskedConv(torch.nn.Conv2d):
    def forward(self, x):
        with torch.no_grad():
            self.weight.data *= mask
        return super().forward(x)


mask = torch.ones(7, 7).tril()
model = torch.nn.Sequential(MaskedConv(1, 64, 7, padding=3), torch.nn.ReLU(), MaskedConv(64, 64, 7, padding=3))
x = torch.randn(2, 1, 8, 8)
model(x).sum().backward()
try:
    torch.compile(model)(x).sum().backward()
except AssertionError as error:
    if "expected size" not in str(error):
        raise
    sys.exit(str(error).splitlines()[0])
