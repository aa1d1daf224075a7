"""The faults and changes that the census has found in releases of torch."""

import numpy as np

from harness.common.errors import NotRun
from harness.instack.plugin.probes import probe


def bfloat16(on, array, *, widened):
    import torch

    if tuple(map(int, torch.__version__.split(".")[:2])) < (1, 12):
        raise NotRun("before torch 1.12, many operations lack bfloat16 on the CPU")
    x = on.tensor(array * 1.0).bfloat16()
    return x.float() if widened else x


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
    assert torch.allclose(got, want, atol=1e-5), "the gradient differs from that for a contiguous copy"


@probe("masked-scatter-strided", needs=["torch"], depth="quick")
def test_masked_scatter(on, workaround):
    x = on.tensor(np.zeros((3, 2))).t()
    if workaround:
        x = x.contiguous()
    x.masked_scatter_(x == 0, on.tensor(np.arange(6.0)))
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]], f"the values 0 to 5 land as {x.tolist()}"


@probe("bf16-norm-accumulation", needs=["torch"], depth="quick")
def test_bf16_norm(on, workaround):
    x = bfloat16(on, np.ones((4096, 2)), widened=workaround).t()
    norms = x.norm(dim=1).tolist()
    assert norms == [64, 64], f"the norm of 4,096 ones is {norms[0]}"


@probe("fp16-depthwise-conv-hang", needs=["torch"], depth="deep", seconds=20)
def test_fp16_depthwise_convolution(on, workaround):
    import torch

    x, weight = torch.ones(2, 16, 37).half(), torch.ones(16, 1, 31).half()
    was_enabled = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = not workaround
    try:
        y = torch.nn.functional.conv1d(x, weight, padding=15, groups=16)
    except RuntimeError as error:
        raise NotRun(f"this torch does not convolve float16 on the CPU: {error}") from error
    finally:
        torch.backends.mkldnn.enabled = was_enabled
    assert y[0, 0, 18] == 31, f"31 ones add up to {y[0, 0, 18]}"


@probe("bf16-matmul-accumulation", needs=["torch"], depth="quick")
def test_bf16_matmul(on, workaround):
    x = bfloat16(on, np.ones((8, 1024)), widened=workaround)
    total = float((x @ x.t().contiguous())[0, 0])
    assert total == 1024, f"1,024 ones add up to {total}"


@probe("bf16-dot-accumulation", needs=["torch"], depth="quick")
def test_bf16_dot(on, workaround):
    x = bfloat16(on, np.ones(1024), widened=workaround)
    total = float(x.dot(x))
    assert total == 1024, f"1,024 ones add up to {total}"


@probe("bf16-nearest-upsampling", needs=["torch"], depth="quick")
def test_bf16_upsampling(on, workaround):
    import torch

    x = bfloat16(on, np.arange(1029).reshape(1, 1, -1) % 7, widened=workaround)
    upsampled = torch.nn.functional.interpolate(x, scale_factor=4)
    assert torch.equal(upsampled[..., ::4], x), "frames are copied from the wrong places"


@probe("norm-one-pass-variance", needs=["torch"], depth="quick")
def test_norms_far_from_zero(on, workaround):
    import torch

    x = on.tensor(np.random.RandomState(0).normal(3000, 1, size=(3, 8, 35)))
    if workaround:
        x = x - x.mean(dim=(1, 2), keepdim=True)
    for normed in (torch.nn.functional.group_norm(x, 1), torch.nn.functional.layer_norm(x, x.shape[1:])):
        assert abs(normed.std() - 1) < 0.01, f"the output's deviation is {float(normed.std()):.3g}, and should be 1"


@probe("clamp-gradient-at-bound", needs=["torch"], depth="quick")
def test_clamp_at_its_bounds(on, workaround):
    import torch

    x = on.tensor(np.array([-1.0, 0.0, 1.0]), grad=True)
    y = x.clamp(-1, 1)
    if workaround:
        y = torch.where((x >= -1) & (x <= 1), x, y)
    y.sum().backward()
    assert x.grad.tolist() == [1, 1, 1], f"the gradient of clamp(-1, 1) at -1, 0 and 1 is {x.grad.tolist()}"


@probe("torch-jit-removed", needs=["torch"], depth="quick")
def test_torchscript(on):
    import torch

    assert torch.jit.script(torch.nn.ReLU())(torch.tensor([-1.0, 2.0])).tolist() == [0, 2]
