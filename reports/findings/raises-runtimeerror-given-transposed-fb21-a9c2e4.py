"""fuse_conv_bn_eval (layer=ConvTranspose1d, groups=4, outputs=1) raises RuntimeError: Given transposed=1, weight of
size [4, 4, 3], expected bias to be 1-dimensional with 16 elements, but got bias of size [4] instead, though the
two layers works."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import traceback
import torch
from torch import nn


def shaken(module):
    """Move biases, gains and running statistics off the zeros and ones that they start at."""
    for tensor in [*module.parameters(), *module.buffers()]:
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.data += torch.rand(tensor.shape) / 2
    return module


def inputs(seed=59614):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 4, 9))
    layer = shaken(nn.Sequential(nn.ConvTranspose1d(4, 4, [3], groups=4), nn.BatchNorm1d(4)).eval())
    return [x, layer]


def call(x, layer):
    return nn.utils.fusion.fuse_conv_bn_eval(layer[0], layer[1], transpose=True)(x).detach()


def twin(x, layer):
    return layer(x).detach()


[x, layer] = inputs()
x = x.double()
layer = layer.double()
result = twin(x, layer)

[x, layer] = inputs()
try:
    result = call(x, layer)
except Exception as error:
    if "but got bias of size" not in traceback.format_exc():
        raise
    sys.exit(f"it raises {type(error).__name__}: {error}")
