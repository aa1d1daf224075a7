"""Mistakes that the fake device must refuse, as CUDA would. Run inside a stack by test_real_stacks.py."""

import pytest
import torch


def right(on):
    return torch.ones(2, device=on.device) + on.tensor([1.0, 2.0]) * torch.tensor(2.0)


def mixed(on):
    return on.tensor([1.0, 2.0]) + torch.arange(2)


def to_numpy(on):
    return on.tensor([1.0]).numpy()


def result_on_the_cpu(on):
    return on.tensor([1.0]).cpu()


def work_on_the_cpu(on):
    return torch.ones(2).tolist()


@pytest.mark.traits("torch-only")
@pytest.mark.parametrize("function", [right, mixed, to_numpy, result_on_the_cpu, work_on_the_cpu])
def test_it(function, target):
    assert target.run(function).tolist() == [3, 5]
