"""The faults that the census has found in torch on a GPU."""

import numpy as np

from harness.common.errors import NotRun
from harness.instack.plugin.probes import probe


@probe("avg-pool-channels-last-gradient", needs=["torch"], depth="quick")
def test_average_pooling(on, workaround):
    import torch

    x = on.tensor(np.zeros((1, 4, 2))).transpose(1, 2).requires_grad_()
    torch.nn.functional.avg_pool1d(x.contiguous() if workaround else x, 3, 1, 1).sum().backward()
    windows = (3 * x.grad[0, 0]).round().int().tolist()
    assert windows == [2, 3, 3, 2], f"four frames lie in 2, 3, 3 and 2 windows, and the gradient counts {windows}"


@probe("eig-overwrites-input", needs=["torch"], depth="quick")
def test_eigenvalues(on, workaround):
    import torch

    if not hasattr(getattr(torch, "linalg", None), "eig"):
        raise NotRun("this torch has no linalg.eig")
    x = on.tensor([[2.0, 1.0], [1.0, 3.0]]).t()
    torch.linalg.eig(x.contiguous() if workaround else x)
    assert x.tolist() == [[2, 1], [1, 3]], f"the input [[2, 1], [1, 3]] has become {x.tolist()}"


@probe("weight-norm-float64", needs=["torch"], depth="quick")
def test_weight_norm(on, workaround):
    import torch

    layer = torch.nn.utils.weight_norm(torch.nn.Linear(2, 1)).to(on.device, torch.float64)
    size, direction = layer.weight_g.data.fill_(1), layer.weight_v.data.fill_(1)
    if workaround:
        weight = direction * (size / direction.norm(dim=1, keepdim=True))
    else:
        weight = torch.nn.utils.remove_weight_norm(layer).weight
    error = abs(weight[0, 0].item() - 0.5**0.5)
    assert error < 1e-12, f"the root of a half is {error:.1g} off in float64"


@probe("cumprod-autocast-zero", needs=["torch"], depth="quick")
def test_cumprod(on, workaround):
    import torch

    x = on.tensor([2.0, 0.0, 3.0]).half().requires_grad_()
    # The second is the call that autocast makes.
    products = x.float().cumprod(0) if workaround else x.cumprod(0, dtype=torch.float32)
    try:
        products.sum().backward()
    except RuntimeError as error:  # its traceback would not name the operation
        raise AssertionError(f"the backward pass of cumprod raises: {error}") from error
    assert x.grad.tolist() == [1, 8, 0], f"the gradient of cumprod at 2, 0 and 3 is {x.grad.tolist()}"
