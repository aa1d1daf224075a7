"""The faults that the census has found in releases of torch."""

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
    assert torch.allclose(got, want, atol=1e-5)


@probe("masked-scatter-strided", needs=["torch"], depth="quick")
def test_masked_scatter(on, workaround):
    x = on.tensor(np.zeros((3, 2))).t()
    if workaround:
        x = x.contiguous()
    x.masked_scatter_(x == 0, on.tensor(np.arange(6.0)))
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


@probe("bf16-norm-accumulation", needs=["torch"], depth="quick")
def test_bf16_norm(on, workaround):
    x = bfloat16(on, np.ones((4096, 2)), widened=workaround).t()
    assert x.norm(dim=1).tolist() == [64, 64]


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
    assert y[0, 0, 18] == 31


@probe("bf16-matmul-accumulation", needs=["torch"], depth="quick")
def test_bf16_matmul(on, workaround):
    x = bfloat16(on, np.ones((8, 1024)), widened=workaround)
    assert (x @ x.t().contiguous())[0, 0] == 1024


@probe("bf16-dot-accumulation", needs=["torch"], depth="quick")
def test_bf16_dot(on, workaround):
    x = bfloat16(on, np.ones(1024), widened=workaround)
    assert x.dot(x) == 1024


@probe("bf16-nearest-upsampling", needs=["torch"], depth="quick")
def test_bf16_upsampling(on, workaround):
    import torch

    x = bfloat16(on, np.arange(1029).reshape(1, 1, -1) % 7, widened=workaround)
    assert torch.equal(torch.nn.functional.interpolate(x, scale_factor=4)[..., ::4], x)
