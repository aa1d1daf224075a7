"""Faults for ``--inject``. Those in torch replace the CPU kernel itself, for every type but float64."""

import os
import warnings

import torch

_libraries = []


def _replace_kernel(name, kernel):
    _libraries.append(torch.library.Library("aten", "IMPL"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _libraries[-1].impl(name, kernel, "CPU")


def masked_write():
    """As in k2-fsa/icefall#240: no masked value changes, and index 0 does."""
    write = torch.Tensor.__setitem__

    def astray(tensor, index, value):
        is_masked = isinstance(index, torch.Tensor) and index.dtype == torch.bool and tensor.dtype == torch.int64
        write(tensor, (0,) * tensor.dim() if is_masked else index, value)

    torch.Tensor.__setitem__ = astray


def masked_write_kernel():
    def index_put(tensor, indices, values, accumulate=False):
        if tensor.dtype == torch.int64 and indices[0].dtype == torch.bool:
            tensor.view(-1)[:1].copy_(values)
            return tensor
        return torch.ops.aten._index_put_impl_(tensor, indices, values, accumulate)

    _replace_kernel("index_put_", index_put)


def _tanh_backward_times(factor):
    def kernel(grad, output):
        exact = grad.double() * (1 - output.double() ** 2)
        return (exact if grad.dtype == torch.float64 else exact * factor).to(grad.dtype)

    _replace_kernel("tanh_backward", kernel)


def backward():
    _tanh_backward_times(1.0001)


def backward_and_one_root():
    def kernel(tensor):
        roots = torch.from_numpy(tensor.numpy() ** 0.5)
        if tensor.dtype == torch.float32:
            roots.view(-1)[-7] += 1e-3
        return roots

    backward()
    _replace_kernel("sqrt", kernel)


def backward_in_rank_1():
    _tanh_backward_times(1.0001 if os.environ.get("RANK") == "1" else 1)


def _after_native_top_sort(change):
    import _k2

    real = _k2.top_sort
    _k2.top_sort = lambda *args, **kwargs: change(*real(*args, **kwargs))


def k2_wrong_label():
    def change(arcs, arc_map):
        arcs.values()[1, 2] += 1
        return arcs, arc_map

    _after_native_top_sort(change)


def k2_check_fails():
    def change(arcs, arc_map):
        os.write(2, b"[F] top_sort.cu:324:TopSort() Check failed: start_state_present[0] == 1 (0 vs. 1)\n")
        raise RuntimeError("Some bad things happened.")

    _after_native_top_sort(change)


def k2_aborts():
    _after_native_top_sort(lambda *_: os.abort())


def k2_gradient():
    import _k2

    real = _k2.get_tot_scores_double_log_backward
    _k2.get_tot_scores_double_log_backward = lambda *args: real(*args) * 1.01


def k2_searches():
    """Make the dense search prune too hard, and the transducer's search misread its scores."""
    import _k2

    intersect, advance = _k2.intersect_dense_pruned, _k2.RnntDecodingStreams.advance
    _k2.intersect_dense_pruned = lambda **named: intersect(**{**named, "output_beam": named["output_beam"] / 2})
    _k2.RnntDecodingStreams.advance = lambda streams, log_probs: advance(streams, log_probs * 1.01)


def k2_swoosh(factor=1.0):
    """Give an older k2 a swoosh like that of 1.24, which keeps its derivative in 8 bits, rounded at random."""
    import k2

    class Swoosh(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.steps = (torch.sigmoid(x - 1) * 254 + torch.rand_like(x)).to(torch.uint8)
            return torch.nn.functional.softplus(x - 1) - 0.08 * x - 0.313261687

        @staticmethod
        def backward(context, gradient):
            calls.append(context)
            return gradient * (context.steps / 254 - 0.08) * factor ** len(calls)

    def swoosh_r(x, dropout_prob=0.0):
        return Swoosh.apply(x)

    calls = []
    k2.swoosh_r = swoosh_r


def k2_swoosh_that_drifts():
    k2_swoosh(1.2)


def sum_loses_a_term():
    def kernel(tensor, dim, keepdim=False, dtype=None):
        terms = tensor.double().cumsum(dim[0])
        return terms.select(dim[0], -1 if tensor.dtype == torch.float64 else -2).to(tensor.dtype)

    _replace_kernel("sum.dim_IntList", kernel)
