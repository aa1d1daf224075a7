"""Computes on the CPU the operators that torch has only for CUDA, or that differ there."""

import torch

aten = torch.ops.aten


def _cudnn_ctc_loss(log_probs, targets, input_lengths, target_lengths, blank, deterministic, zero_infinity):
    """cuDNN returns the gradient together with the loss."""
    batch = log_probs, targets.long(), *(torch.as_tensor(one).tolist() for one in (input_lengths, target_lengths))
    loss, alpha = aten._ctc_loss(*batch, blank, False)
    return loss, aten._ctc_loss_backward(torch.ones_like(loss), *batch, loss, alpha, blank, False)


def _cudnn_batch_norm_backward(x, grad, weight, running_mean, running_var, mean, inverse_std, epsilon, reserve):
    statistics = running_mean, running_var, mean, inverse_std
    return aten.native_batch_norm_backward(grad, x, weight, *statistics, True, epsilon, [True] * 3)


def _unscale(gradients, found_infinity, inverse_scale):
    for gradient in gradients:
        if not gradient.isfinite().all():
            found_infinity.fill_(1)
        gradient.mul_(inverse_scale)


def _update_scale(scale, good_steps, found_infinity, growth, backoff, interval):
    good_steps.add_(1)
    if found_infinity.item() or good_steps.item() == interval:
        scale.mul_(backoff if found_infinity.item() else growth)
        good_steps.zero_()
    return scale


ON_THE_CPU = {
    "_amp_foreach_non_finite_check_and_unscale_": _unscale,
    "_amp_update_scale_": _update_scale,
    "_cudnn_ctc_loss": _cudnn_ctc_loss,
    "cudnn_batch_norm": aten.native_batch_norm,
    "cudnn_batch_norm_backward": _cudnn_batch_norm_backward,
    # The last parameter asks for float32 from half precision, which the CPU refuses.
    "_softmax": lambda x, dim, half_to_float: x.softmax(dim),
    "_log_softmax": lambda x, dim, half_to_float: x.log_softmax(dim),
}
