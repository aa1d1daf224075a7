"""embedding under TorchScript (max_norm) gives a wrong result: against eager mode, it has -1.149 for -0.8204."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F
from torch import nn


def inputs(seed=88376):
    torch.default_generator.manual_seed(seed)
    given = torch.randn((3, 3))
    tokens2 = torch.randint(0, 3, (4,))
    return [given, tokens2]


class Model(nn.Module):
    def forward(self, given, tokens2):
        out2 = F.embedding(tokens2, given, max_norm=1.0)
        return out2


[given, tokens2] = inputs()
result = Model().eval()(given, tokens2)
expected = result

[given, tokens2] = inputs()
example = inputs(seed=1)
converted = torch.jit.script(Model().eval())
result = converted(given, tokens2)
got = result

got = got.to(expected)
wrong = (got - expected).abs() > 0.165
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
