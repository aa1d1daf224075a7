"""AdamW (fused, x transposed) gives a wrong result, from the kernel fused_adamw: against the plain call in
contiguous float64, it has 2.003 for 1.83."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch


def inputs(seed=62794):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4))
    x = x.transpose(-1, -2).clone(memory_format=torch.contiguous_format).transpose(-1, -2)
    gradient = torch.randn((3, 4))
    bias = torch.randn((3,))
    return [x, gradient, bias]


def call(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.AdamW([weight, offset], 0.25, fused=True)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
    return (weight.detach(), offset.detach())


def twin(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.AdamW([weight, offset], 0.25)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
    return (weight.detach(), offset.detach())


[x, gradient, bias] = inputs()
x = x.double().clone(memory_format=torch.contiguous_format)
gradient = gradient.double()
bias = bias.double()
result = twin(x, gradient, bias)
expected = result[0]

[x, gradient, bias] = inputs()
result = call(x, gradient, bias)
got = result[0]

got = got.to(expected)
wrong = (got - expected).abs() > 0.0877
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
