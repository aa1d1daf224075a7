"""A captured training step on a GPU, and faults for the GPU alone."""

import torch

_libraries = []


def tanh_is_off():
    def kernel(x):
        return (2 * torch.sigmoid(2 * x) - 1) * 1.01

    _libraries.append(torch.library.Library("aten", "IMPL"))
    _libraries[-1].impl("tanh", kernel, "CUDA")


def log_softmax_is_off():
    def kernel(x, dim, half_to_float):
        return x - x.logsumexp(dim, keepdim=True) + 0.01

    _libraries.append(torch.library.Library("aten", "IMPL"))
    _libraries[-1].impl("_log_softmax", kernel, "CUDA")


def step(features):
    hidden = torch.tanh(features)
    if hidden.abs().max() > 1:
        raise ValueError("tanh has left its range")
    hidden.sum().backward()


if __name__ == "__main__":
    from harness.capture import capture
    from harness.common.system.injection import inject_fault

    inject_fault()
    with capture() as call:
        call(step, torch.tensor([9.0, 0.0], device="cuda", requires_grad=True))
