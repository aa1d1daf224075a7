"""grid_sample (bfloat16, points=1, align_corners) gives a wrong gradient of grid, from the kernel
grid_sampler_2d_backward: against the same call in contiguous float64, it has 2.562 for -9.478."""

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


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


def inputs(seed=66773):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 3, 9, 9))
    x = x.to(torch.bfloat16)
    grid = (torch.rand((2, 3, 1, 2)) * 2.6) - 1.3
    grid = grid.to(torch.bfloat16)
    return [x, grid]


def call(x, grid):
    return F.grid_sample(x, grid, align_corners=True)


[x, grid] = inputs()
x = x.double()
grid = grid.double()
x.requires_grad_()
grid.requires_grad_()
result = call(x, grid)
backward(result)
expected = grid.grad

[x, grid] = inputs()
x.requires_grad_()
grid.requires_grad_()
result = call(x, grid)
backward(result)
got = grid.grad

got = got.to(expected)
wrong = (got - expected).abs() > 7.82
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
