"""LayerNorm (bfloat16, size 2=513) gives a wrong gradient of a parameter of the module, from the kernel
native_layer_norm_backward: against the same call in contiguous float64, it has 512 for 3079."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
from torch import nn


def tensors(result):
    if isinstance(result, (tuple, list)):
        return [tensor for item in result for tensor in tensors(item)]
    return [result] if torch.is_tensor(result) else []


def incoming(output):
    """Give a fixed gradient for an output, of values that every type holds exactly."""
    pattern = (torch.arange(17.0) * 7 % 17 - 4) / 8
    return pattern.repeat(output.numel() // 17 + 1)[: output.numel()].view(output.shape).to(output)


def backward(result, arrange=lambda gradient: gradient):
    outputs = [output for output in tensors(result) if output.requires_grad]
    torch.autograd.backward(outputs, [arrange(incoming(output)) for output in outputs])


def shaken(module):
    """Move biases, gains and running statistics off the zeros and ones that they start at."""
    for tensor in [*module.parameters(), *module.buffers()]:
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.data += torch.rand(tensor.shape) / 2
    return module


def inputs(seed=54575):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4, 513, 6))
    x = x.to(torch.bfloat16)
    layer = shaken(nn.LayerNorm(6).eval())
    layer = layer.to(torch.bfloat16)
    return [x, layer]


def call(x, layer):
    return layer(x)


[x, layer] = inputs()
x = x.double()
layer = layer.double()
x.requires_grad_()
result = call(x, layer)
backward(result)
expected = list(layer.parameters())[1].grad

[x, layer] = inputs()
x.requires_grad_()
result = call(x, layer)
backward(result)
got = list(layer.parameters())[1].grad

got = got.to(expected)
wrong = (got - expected).abs() > 1.59e+03
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
