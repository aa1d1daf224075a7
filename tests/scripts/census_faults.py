"""Injected faults that show only under one option, layout, size or type."""

import torch


def _wrap(owner, name, change):
    real = getattr(owner, name)
    setattr(owner, name, lambda x, *args, **options: change(real(x, *args, **options), x, options))


def narrow_faults():
    _wrap(torch.Tensor, "cumsum", lambda y, x, _: y if x.is_contiguous() or not x.is_floating_point() else y * 1.001)
    _wrap(torch, "logsumexp", lambda y, x, _: y + 0.01 if x.numel() > 30_000 else y)
    _wrap(torch, "topk", lambda y, x, options: y if options.get("largest", True) else (y[0].flip(-1), y[1]))
    _wrap(torch.nn.functional, "softplus", lambda y, x, _: y * 1.1 if x.dtype == torch.bfloat16 else y)
    _wrap(torch, "log1p", lambda y, x, _: y.detach() + 1.001 * (y - y.detach()) if y.requires_grad else y)
