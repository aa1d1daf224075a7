"""What the null GPU must do as a GPU does. It ends by asking for something that the null GPU cannot compute."""

import contextlib

import pytest
import torch

assert [torch.cuda.get_device_capability(index) for index in range(torch.cuda.device_count())] == [(8, 6), (8, 6)]
values = torch.tensor([1.0, 2.0], device="cuda:1")

# torch's own CUDA host code runs, with its checks and its autocast policy.
with pytest.raises(RuntimeError, match="same device"):
    values + torch.ones(2, device="cuda:0")
with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
    values.long()[None] @ values.long()[:, None]
with torch.autocast("cuda"):
    assert (values[None] @ values[:, None]).dtype == torch.float16

# The values are the CPU's.
assert (values.half() / 3).tolist() == (values.cpu() / 3).half().tolist()
assert (torch.view_as_complex(values).conj() * 2).item() == 2 - 4j
assert torch.view_as_complex(values + 2).abs().item() == 5  # this kernel is compiled at run time
assert repr(values[values > 1]) == "tensor([2.], device='cuda:1')"
print("as on a GPU")

with contextlib.suppress(RuntimeError):
    torch.nn.LSTM(2, 2).cuda()(torch.ones(1, 1, 2).cuda())
