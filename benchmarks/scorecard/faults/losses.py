"""Faults in the losses of torch, k2 and torchaudio."""

from __future__ import annotations

from typing import Any

from benchmarks.scorecard.registry import after, every_fifth, fault, instead_of, with_gradient

_TORCH_CTC = ("ctc-loss", "ctc-loss-cudnn", "ctc-loss-arguments", "backward")


@fault(*_TORCH_CTC)
def ctc_loss_slightly_high() -> None:
    """By one part in ten thousand."""
    from torch.nn import functional

    after(functional, "ctc_loss", lambda loss: loss * 1.0001)


@fault(*_TORCH_CTC)
def ctc_backward_ignores_each_utterances_weight() -> None:
    """Right for a sum, and wrong for any weighted loss."""
    from torch.nn import functional

    after(functional, "ctc_loss", lambda loss: with_gradient(loss, lambda grad: grad[:1].expand_as(grad)))


@fault(*_TORCH_CTC)
def ctc_of_an_empty_target_is_zero() -> None:
    """The cost of its blanks is dropped."""
    import torch
    from torch.nn import functional

    @instead_of(functional, "ctc_loss")
    def _(
        real: Any, log_probs: Any, targets: Any, input_lengths: Any, target_lengths: Any, *rest: Any, **options: Any
    ) -> Any:
        loss = real(log_probs, targets, input_lengths, target_lengths, *rest, **options)
        return loss * (torch.as_tensor(target_lengths, device=loss.device) > 0) if loss.dim() else loss


@fault(*_TORCH_CTC)
def ctc_truncates_targets_beyond_1024() -> None:
    """One thread per token, and no more threads than a block has."""
    import torch

    @instead_of(torch.nn.functional, "ctc_loss")
    def _(
        real: Any, log_probs: Any, targets: Any, input_lengths: Any, target_lengths: Any, *rest: Any, **options: Any
    ) -> Any:
        is_padded = targets.dim() == 2 and torch.is_tensor(target_lengths)
        sizes = target_lengths.clamp(max=1024) if is_padded else target_lengths
        return real(log_probs, targets, input_lengths, sizes, *rest, **options)


@fault(*_TORCH_CTC)
def ctc_int32_lengths_are_one_short() -> None:
    """Only on the path that cuDNN would take."""
    import torch

    @instead_of(torch.nn.functional, "ctc_loss")
    def _(real: Any, log_probs: Any, targets: Any, input_lengths: Any, *rest: Any, **options: Any) -> Any:
        if getattr(input_lengths, "dtype", None) == torch.int32:
            input_lengths = (input_lengths - 1).clamp(min=1)
        return real(log_probs, targets, input_lengths, *rest, **options)


@fault("k2-ctc-loss", "k2-backward")
def k2_ctc_is_wrong_one_run_in_five() -> None:
    """As a race would be."""
    import k2

    strikes = every_fifth()
    after(k2, "ctc_loss", lambda loss: loss * (1.01 if strikes() else 1))


@fault("k2-ctc-loss", "k2-backward")
def k2_ctc_graph_merges_repeated_labels() -> None:
    """It needs no blank between two equal tokens."""
    import k2

    instead_of(k2, "ctc_graph")(lambda real, symbols, **options: real(symbols, modified=True, **options))


@fault("k2-rnnt-loss", "k2-backward")
def k2_rnnt_gradient_has_one_wrong_element() -> None:
    """Off by a hundredth, in one of a hundred thousand."""
    import k2

    def spoil(grad: Any) -> Any:
        grad = grad.contiguous().clone()
        grad.view(-1)[grad.numel() // 3] += 0.01
        return grad

    instead_of(k2, "rnnt_loss")(
        lambda real, logits, *args, **kwargs: real(with_gradient(logits + 0, spoil), *args, **kwargs)
    )


@fault("k2-pruned-loss")
def prune_ranges_lag_behind() -> None:
    """Valid bands, a few frames late."""
    import k2
    import torch

    after(
        k2,
        "get_rnnt_prune_ranges",
        lambda ranges: torch.cat([ranges[:, :1].repeat(1, 3, 1), ranges], 1)[:, : ranges.size(1)],
    )


@fault("k2-rnnt-loss", "k2-backward")
def k2_rnnt_loss_comes_back_as_float64() -> None:
    """Right values of the wrong type."""
    import k2

    after(k2, "rnnt_loss", lambda loss: loss.double())


@fault("torchaudio-rnnt-loss", on_gpu=False)
def torchaudio_rnnt_forgets_utterances_beyond_65535() -> None:
    """A grid's second dimension ends there."""
    import torch
    import torchaudio

    def forget(loss: Any) -> Any:
        return loss * (torch.arange(len(loss), device=loss.device) < 65535) if loss.dim() else loss

    after(torchaudio.functional, "rnnt_loss", forget)
