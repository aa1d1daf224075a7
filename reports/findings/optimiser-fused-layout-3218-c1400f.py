"""Adam (ndim=4, fused, gradient reversed in memory) gives a wrong result, from the kernel fused_adam: against the
plain call in contiguous float64, it has 1.531 for 1.355."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def inputs(seed=83972):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4, 5, 6))
    gradient = torch.randn((3, 4, 5, 6))
    gradient = gradient.transpose(0, -1).clone(memory_format=torch.contiguous_format).transpose(0, -1)
    bias = torch.randn((3,))
    return [x, gradient, bias]


def call(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.Adam([weight, offset], 0.25, fused=True)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
    return (weight.detach(), offset.detach())


def twin(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.Adam([weight, offset], 0.25)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
    return (weight.detach(), offset.detach())


[x, gradient, bias] = inputs()
x = x.double()
gradient = gradient.double().clone(memory_format=torch.contiguous_format)
bias = bias.double()
result = twin(x, gradient, bias)
expected = result[0]

[x, gradient, bias] = inputs()
result = call(x, gradient, bias)
got = result[0]

got = got.to(expected)
wrong = (got - expected).abs() > 0.0888
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
