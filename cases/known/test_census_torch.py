"""The faults that the census has found in releases of torch."""

import numpy as np

from harness.instack.plugin.probes import probe


@probe("gelu-strided-gradient", needs=["torch"], depth="quick")
def test_gelu(on, workaround):
    import torch

    random = np.random.RandomState(0)
    x = on.tensor(random.normal(size=(2, 16, 24)), grad=True)
    gradient = on.tensor(random.normal(size=(2, 24, 16))).transpose(1, 2)
    y = torch.nn.functional.gelu(x)
    if workaround:
        y.register_hook(lambda gradient: gradient.contiguous())
    (got,) = torch.autograd.grad(y, x, gradient)
    (want,) = torch.autograd.grad(torch.nn.functional.gelu(x), x, gradient.contiguous())
    assert torch.allclose(got, want, atol=1e-5)
