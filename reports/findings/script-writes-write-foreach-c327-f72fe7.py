"""writes under TorchScript (second write=_foreach_add_) gives a wrong result: against eager mode, it has -4.419 for
-17.68."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch import nn


def inputs(seed=84026):
    torch.default_generator.manual_seed(seed)
    given = torch.randn((3, 5, 1))
    return [given]


class Model(nn.Module):
    def forward(self, given):
        given.copy_(given * 3)
        torch._foreach_add_([given], [given * 3])
        out2 = (given,)
        carried2 = out2[0]
        return out2


[given] = inputs()
result = Model().eval()(given)
expected = result[0]

[given] = inputs()
example = inputs(seed=1)
converted = torch.jit.script(Model().eval())
result = converted(given)
got = result[0]

got = got.to(expected)
wrong = (got - expected).abs() > 6.63
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
