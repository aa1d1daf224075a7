"""A script whose captured calls fail, each in another way. Usage: ``SCENE``."""

import contextlib
import os
import random
import sys
import threading

import numpy as np
import torch

from harness.capture import capture


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.dropout = torch.nn.Linear(4, 4), torch.nn.Dropout(0.5)

    def forward(self, features):
        return self.dropout(self.layer(features))


@capture
def tell_everything(model, batch, odd, *, lock):
    """Its message depends on the arguments as they came in, on every generator and on the precision."""
    output = model(batch["inputs"])
    facts = [output.dtype, output.tolist(), batch["inputs"].stride(), random.random(), np.random.rand(), odd]
    batch["inputs"].zero_()
    model.layer.weight.data.zero_()
    raise ValueError(" ".join(str(facts).split()))


def everything():
    batch = {"inputs": torch.randn(4, 3).t(), "supervisions": {"text": ["A B", "C", "D"]}}
    odd = [torch.ones(1).expand(3).stride(), torch.ones(2, dtype=torch.bfloat16), torch.tensor([1j]), slice(1, None)]
    odd += [np.arange(3), torch.float16, torch.device("cpu"), torch.Size([2]), ..., {1, 2}, b"bytes"]
    with torch.autocast("cpu", dtype=torch.bfloat16):
        tell_everything(Model(), batch, odd, lock=threading.Lock())


def reuse(values):
    return values.exp().mul_(2).sum()


def backward():
    with capture() as call:
        call(reuse, torch.ones(2, requires_grad=True)).backward()


def not_finite():
    with capture(finite=True) as call:
        call(torch.log, torch.ones(2))
        call(torch.log, torch.zeros(2))


@capture(crashes=True)
def abort_if(flag):
    if flag:
        os.abort()


def crash():
    abort_if(torch.tensor(False))
    abort_if(torch.tensor(True))


@capture
def describe(lattice, dense, ragged):
    raise ValueError(" ".join(str([str(lattice), lattice.requires_grad, str(dense), ragged]).split()))


def lattice():
    import k2

    fsa = k2.Fsa.from_str("0 1 5 0.5\n1 2 -1 0\n2")
    fsa.aux_labels = k2.RaggedTensor([[7, 8], [-1]])
    dense = k2.DenseFsaVec(torch.zeros(1, 2, 3), torch.tensor([[0, 0, 2]], dtype=torch.int32))
    describe(k2.create_fsa_vec([fsa]).requires_grad_(True), dense, k2.RaggedTensor([[[1.5], []], [[2.0]]]))


@capture
def refuse(rank):
    raise ValueError(f"rank {rank.item()}")


def worker(rank):
    random.seed(0)
    with contextlib.suppress(ValueError):
        refuse(torch.tensor(rank))


def spawned():
    torch.multiprocessing.spawn(worker, nprocs=2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
