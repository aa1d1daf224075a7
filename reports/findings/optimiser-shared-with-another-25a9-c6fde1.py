"""Adafactor (shared with another optimiser) gives a wrong result: against the plain call in contiguous float64, it
has -1.36 for -1.602."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import copy
import torch


def inputs(seed=43257):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((3, 4))
    gradient = torch.randn((3, 4))
    bias = torch.randn((3,))
    return [x, gradient, bias]


def call(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.Adafactor([weight, offset], 0.25)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
        others = copy.deepcopy([weight, offset])
        other = torch.optim.Adafactor(others, 0.5)
        other.load_state_dict(optimizer.state_dict())
        others[0].grad = torch.ones_like(weight)
        other.step()
    return (weight.detach(), offset.detach())


def twin(x, gradient, bias):
    weight = x.detach().requires_grad_()
    offset = bias.detach().requires_grad_()
    optimizer = torch.optim.Adafactor([weight, offset], 0.25)
    for step in range(3):
        weight.grad = gradient.detach().clone().mul_(step - 0.5)
        offset.grad = offset.detach() / 2
        optimizer.step()
    return (weight.detach(), offset.detach())


[x, gradient, bias] = inputs()
x = x.double()
gradient = gradient.double()
bias = bias.double()
result = twin(x, gradient, bias)
expected = result[0]

[x, gradient, bias] = inputs()
result = call(x, gradient, bias)
got = result[0]

got = got.to(expected)
wrong = (got - expected).abs() > 0.121
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
