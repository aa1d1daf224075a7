"""Faults that show only in a combination, for exploring to find. Most also leave it only one operation to try."""

import os
import signal


def _explore_only(name):
    from harness.instack.explore import drawing

    ops = {name: drawing.declared_ops()[name]}
    drawing.declared_ops, drawing.shipped_ops = lambda: ops, dict


def gather_of_long_transposed_index():
    import torch

    def gather(x, dim, index, **keywords):
        is_hit = index.dim() > 1 and index.stride(-2) == 1 and index.stride(-1) > 1 and max(index.shape) > 64
        return real(x, dim, index * 0 if is_hit else index, **keywords)

    real, torch.gather = torch.gather, gather
    _explore_only("gather")


def sort_that_crashes():
    import torch

    def sort(x, **keywords):
        if keywords.get("descending") and x.dtype == torch.int16:
            os.kill(os.getpid(), signal.SIGSEGV)
        return real(x, **keywords)

    real, torch.sort = torch.sort, sort
    _explore_only("sort")


def compiler_that_drops_flips():
    import torch
    from torch._inductor import decomposition

    decomposition.decompositions[torch.ops.aten.flip.default] = lambda x, dims: x.clone()
    _explore_only("flip")


def quantized_relu_that_shifts():
    import torch

    def relu(x):
        return real(x).flip(-1) if x.is_quantized else real(x)

    real, torch.Tensor.relu = torch.Tensor.relu, relu
