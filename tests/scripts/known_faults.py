"""What the issues that no stack here has would do, injected on the CPU."""

import json
import os

from benchmarks.scorecard.registry import instead_of
from harness.common.layout import CASES


def raising_once(owner, name, error, when=lambda *args, **kwargs: True):
    """The trigger comes first, and then the workaround, which on a GPU would take another path."""
    left = [error]

    @instead_of(owner, name)
    def _(real, *args, **kwargs):
        if left and when(*args, **kwargs):
            raise left.pop()
        return real(*args, **kwargs)


def wrong_once(owner, name, change, when=lambda *args, **kwargs: True):
    left = [change]

    @instead_of(owner, name)
    def _(real, *args, **kwargs):
        result = real(*args, **kwargs)
        return left.pop()(result, *args) if left and when(*args, **kwargs) else result


def all_of_them():
    import k2
    import torch
    import torchaudio

    observed = json.loads((CASES / "known/masked_write.json").read_text())["observed"]

    def as_recorded(_, tensor, *rest):
        tensor.copy_(torch.tensor(observed))

    def check_fails(fsas):
        return os.write(2, b"[F] top_sort.cu:324:TopSort() Check failed: start_state_present[0] == 1 (0 vs. 1)\n")

    def on_cudnn(frames):
        return lambda log_probs, targets, *rest, **options: targets.dtype == torch.int32 and len(log_probs) == frames

    functional = torch.nn.functional
    wrong_once(torch.Tensor, "__setitem__", as_recorded, lambda tensor, *rest: tensor.shape == (len(observed),))
    wrong_once(torch, "nonzero", lambda found, mask: found[:0], lambda mask, **options: mask.shape == (1000,))
    raising_once(k2, "top_sort", RuntimeError("Some bad things happened."), check_fails)
    resumed = AssertionError("If capturable=False, state_steps should not be CUDA tensors.")
    raising_once(torch.optim.Adam, "load_state_dict", resumed)
    raising_once(torch.fft, "rfft", RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR"))
    wrong_once(functional, "ctc_loss", lambda loss, *_: loss * 8 - loss.detach() * 7, on_cudnn(50))
    raising_once(functional, "ctc_loss", RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), on_cudnn(100))
    wrong_once(functional, "ctc_loss", lambda loss, *_: loss + float("inf"), on_cudnn(4))
    wrong_once(torchaudio.functional, "rnnt_loss", lambda costs, *_: costs * torch.tensor([1, 0, 0, 0]))
    misplaced = RuntimeError("Expected object of device type cuda but got device type cpu")
    raising_once(torchaudio.compliance.kaldi, "_get_log_energy", misplaced)


def torch_load_takes_weights_only():
    import torch

    instead_of(torch, "load")(lambda real, *args, **kwargs: real(*args, **{"weights_only": True, **kwargs}))
