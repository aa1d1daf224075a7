"""Cases for a GPU in trouble. tests/null_gpu runs them inside a stack."""

import os
import time

import numpy as np
import pytest
import torch

from harness.testing import NotRun

pytestmark = [pytest.mark.needs("torch"), pytest.mark.traits("mixed-precision", "native")]
FINE = 1 + 2**-13
"""TF32 rounds this to 1."""


def product(on):
    values = on.tensor(np.full((8, 8), FINE))
    convolved = torch.conv1d(values[None], on.tensor(np.eye(8))[:, :, None])
    return {"product": values @ on.tensor(np.eye(8)), "convolved": convolved, "process": os.getpid()}


def turn_tf32_on(on):
    if hasattr(torch.backends, "fp32_precision"):
        torch.backends.fp32_precision = "tf32"
    else:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    return on.tensor([1])


def poison(on, then):
    on.tensor([1.0, 2.0])[on.tensor([7])]
    if then == "gives-up":
        raise NotRun("as a stage may, before the error has surfaced")
    if then == "runs-out":
        raise MemoryError


def rank(index, device):
    torch.ones(1, device=device)


def spawn(on):
    torch.multiprocessing.spawn(rank, (on.device,))


def check_precision(target):
    got = target.run(product)
    expected = 1 if target.precision == "tf32" else FINE
    assert (got["product"][0, 0], got["convolved"][0, 0, 0]) == (expected, expected)
    return got["process"]


def test_precision(target):
    check_precision(target)
    target.run(turn_tf32_on)
    check_precision(target)


@pytest.mark.parametrize("turn", ["itself", "next"])
@pytest.mark.parametrize("then", ["returns", "gives-up", "runs-out"])
def test_poison(target, then, turn):
    if turn == "itself":
        target.run(poison, {"then": then})
    check_precision(target)


@pytest.mark.parametrize("number", range(2))
def test_sharing(target, number, tmp_path_factory):
    """Each worker uses its GPU, waits until another has too, and comes back to it."""
    check_precision(target)
    shared = tmp_path_factory.getbasetemp().parent
    (shared / f"used-by-{os.getpid()}").touch()
    while len(list(shared.glob("used-by-*"))) < 2:
        time.sleep(0.1)
    check_precision(target)


def test_spawning(target):
    target.run(spawn)


def test_in_this_process(target):
    assert torch.ones(1, device=target.name).item() == 1
