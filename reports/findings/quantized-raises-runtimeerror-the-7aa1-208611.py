"""quantize_dynamic when quantised (layer=LSTM, proj_size=3) raises RuntimeError: The number of rows in the packB
should be equal to K: 8, though floats works."""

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


def inputs(seed=71346):
    torch.default_generator.manual_seed(seed)
    x = torch.randint(-32, 33, (5, 2, 8)) * 0.0625
    layer = shaken(nn.Sequential(nn.LSTM(8, 8, proj_size=3)).eval())
    return [x, layer]


def call(x, layer):
    quantized = torch.quantization.quantize_dynamic(layer, {nn.LSTM}, torch.qint8)
    return quantized(x)


def twin(x, layer):
    return layer(x)


[x, layer] = inputs()
result = twin(x, layer)

[x, layer] = inputs()
try:
    result = call(x, layer)
except Exception as error:
    if "The number of rows in the packB should be equal to K" not in traceback.format_exc():
        raise
    sys.exit(f"it raises {type(error).__name__}: {error}")
