"""quantizable.MultiheadAttention when quantised (batch_first) gives a wrong result: against the ordinary layer, it
has -0.9855 for 0.06874."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch import nn


def shaken(module):
    """Move biases, gains and running statistics off the zeros and ones that they start at."""
    for tensor in [*module.parameters(), *module.buffers()]:
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.data += torch.rand(tensor.shape) / 2
    return module


def inputs(seed=98725):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 5, 8))
    layer = shaken(nn.MultiheadAttention(8, 2, batch_first=True).eval())
    return [x, layer]


def call(x, layer):
    layer.qconfig = torch.quantization.default_qconfig
    return nn.quantizable.MultiheadAttention.from_float(layer)(x, x, x)


def twin(x, layer):
    return layer(x, x, x)


[x, layer] = inputs()
result = twin(x, layer)
expected = result[0]

[x, layer] = inputs()
result = call(x, layer)
got = result[0]

got = got.to(expected)
wrong = (got - expected).abs() > 0.527
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
