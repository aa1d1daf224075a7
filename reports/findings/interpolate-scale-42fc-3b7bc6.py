"""interpolate (scale=2.1) gives a wrong gradient of x: against finite differences, it has 0.375 for 2.125."""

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


def finite_differences(function, x, step=1e-6):
    """Estimate some elements of the gradient. The others, and those at a kink, are NaN."""

    def total(index, change):
        moved = x.detach().clone()
        moved.view(-1)[index] += change
        outputs = tensors(function(moved.requires_grad_()))
        return sum(complex((output * incoming(output)).sum()).real for output in outputs if output.requires_grad)

    slopes, middle = torch.full_like(x, float("nan")), total(0, 0)
    for index in {*range(0, x.numel(), x.numel() // 10 | 1), int(x.abs().argmin())}:
        right, left = (total(index, step) - middle) / step, (middle - total(index, -3 * step)) / (3 * step)
        if abs(right - left) < 1e-4 * (1 + abs(right)) and abs(middle) < 1e5 and x.flatten()[index].isfinite():
            slopes.view(-1)[index] = (right + left) / 2
    return slopes


def inputs(seed=61961):
    torch.default_generator.manual_seed(seed)
    x = torch.randn((2, 3, 9))
    return [x]


def call(x):
    return F.interpolate(x, scale_factor=2.1)


[x] = inputs()
x = x.double()
x.requires_grad_()
result = call(x)
x.grad = finite_differences(lambda x: call(x), x)
expected = x.grad

[x] = inputs()
x.requires_grad_()
result = call(x)
backward(result)
got = x.grad

got = got.to(expected)
wrong = (got - expected).abs() > 0.877
if wrong.any():
    sys.exit(f"it has {got[wrong][0].item():.7g} for {expected[wrong][0].item():.7g}")
