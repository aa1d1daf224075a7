"""Twenty injected faults in operations that public recipes call, written without sight of the cases."""

from __future__ import annotations

from typing import Any

from benchmarks.scorecard.registry import after, fault, instead_of, with_gradient


@fault("census")
def as_strided_offset_slips_on_long_sequences() -> None:
    """The relative shift of attention scores starts one element early once there are more than 256 frames."""
    import torch

    @instead_of(torch.Tensor, "as_strided")
    def _(real: Any, self: Any, size: Any, stride: Any, storage_offset: Any = None) -> Any:
        if storage_offset and len(size) and size[-1] > 256:
            storage_offset -= 1
        return real(self, size, stride, storage_offset)


@fault("census")
def glu_gate_gradient_is_halved_along_channels() -> None:
    """GLU along any axis but the last has the right values and half of its gate's gradient."""
    import torch

    @instead_of(torch.nn.functional, "glu")
    def _(real: Any, input: Any, dim: int = -1) -> Any:
        def halve_gate(gradient: Any) -> Any:
            value, gate = gradient.chunk(2, dim)
            return torch.cat([value, gate / 2], dim)

        if input.dim() and dim % input.dim() != input.dim() - 1:
            input = with_gradient(input.clone(), halve_gate)
        return real(input, dim)


@fault("census")
def packed_sequence_permutation_is_not_inverted() -> None:
    """Packing an unsorted batch records the sorting permutation where its inverse belongs."""
    import torch

    def repeat_permutation(packed: Any) -> Any:
        return packed._replace(unsorted_indices=packed.sorted_indices)

    after(torch.nn.utils.rnn, "pack_padded_sequence", repeat_permutation)


@fault("census")
def topk_skips_the_last_partial_block() -> None:
    """Top-k of more than 1024 candidates, as in a beam search, never sees those after the last whole block of 256."""
    import torch

    def topk(real: Any, input: Any, k: int, dim: int = -1, *args: Any, **kwargs: Any) -> Any:
        length = input.size(dim) if input.dim() else 0
        seen = length - length % 256
        if length > 1024 and k <= seen:
            input = input.narrow(dim, 0, seen)
        return real(input, k, dim, *args, **kwargs)

    instead_of(torch, "topk")(topk)
    instead_of(torch.Tensor, "topk")(topk)


@fault("census")
def depthwise_convolution_last_tap_does_not_learn() -> None:
    """A depthwise 1-D convolution with more than 16 taps gives no gradient to the last of them."""
    import torch

    def drop_last_tap(gradient: Any) -> Any:
        gradient = gradient.clone()
        gradient[..., -1] = 0
        return gradient

    def conv1d(real: Any, input: Any, weight: Any, *args: Any, **kwargs: Any) -> Any:
        groups = args[4] if len(args) > 4 else kwargs.get("groups", 1)
        if groups > 1 and weight.size(1) == 1 and weight.size(-1) > 16:
            weight = with_gradient(weight.clone(), drop_last_tap)
        return real(input, weight, *args, **kwargs)

    instead_of(torch, "conv1d")(conv1d)
    instead_of(torch.nn.functional, "conv1d")(conv1d)


@fault("census")
def embedding_takes_padding_index_zero_for_none() -> None:
    """An embedding whose padding index is 0, the blank of a transducer's decoder, trains that row too."""
    import torch

    @instead_of(torch.nn.functional, "embedding")
    def _(real: Any, input: Any, weight: Any, padding_idx: Any = None, *args: Any, **kwargs: Any) -> Any:
        return real(input, weight, padding_idx or None, *args, **kwargs)


@fault("census")
def batch_norm_running_variance_counts_only_utterances() -> None:
    """Batch norm over sequences corrects the bias of its running variance by the batch size, without the frames."""
    import torch

    @instead_of(torch.nn.functional, "batch_norm")
    def _(
        real: Any,
        input: Any,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        training: bool = False,
        momentum: float = 0.1,
        eps: float = 1e-5,
    ) -> Any:
        result = real(input, running_mean, running_var, weight, bias, training, momentum, eps)
        if training and running_var is not None and input.dim() == 3 and len(input) > 1 and input.numel():
            variance = input.detach().to(running_var.dtype).var((0, 2), unbiased=False)
            count = input.size(0) * input.size(2)
            running_var.data.add_(variance, alpha=momentum * (1 / (len(input) - 1) - 1 / (count - 1)))
        return result


@fault("census")
def stft_pads_with_zeros_instead_of_reflecting() -> None:
    """A centred STFT pads with zeros whatever its padding mode, so the first and last frames are wrong."""
    import torch

    @instead_of(torch, "stft")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 6:
            return real(*args[:6], "constant", *args[7:], **kwargs)
        return real(*args, **{**kwargs, "pad_mode": "constant"})


@fault("census")
def pad_clamps_a_negative_value_to_zero() -> None:
    """Padding floats with a negative constant, such as the log-mel value of silence, writes zeros."""
    import torch

    @instead_of(torch.nn.functional, "pad")
    def _(real: Any, input: Any, pad: Any, mode: str = "constant", value: Any = None) -> Any:
        if value is not None and input.is_floating_point():
            value = max(value, 0.0)
        return real(input, pad, mode) if value is None else real(input, pad, mode, value)


@fault("census")
def cross_attention_sees_the_first_padded_frame() -> None:
    """Multi-head attention with more keys than queries leaves the first padded key of each utterance unmasked."""
    import inspect

    import torch

    signature = inspect.signature(torch.nn.functional.multi_head_attention_forward)

    @instead_of(torch.nn.functional, "multi_head_attention_forward")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        mask = given.get("key_padding_mask")
        if mask is not None and len(given["key"]) > len(given["query"]):
            given["key_padding_mask"] = mask.masked_fill((mask != 0).cumsum(-1) == 1, 0)
        return real(**given)


@fault("census")
def gather_gradient_averages_repeated_indices() -> None:
    """An element that is gathered several times gets the mean of its gradients instead of their sum."""
    import torch

    def gather(real: Any, input: Any, dim: int, index: Any, **kwargs: Any) -> Any:
        if input.requires_grad and torch.is_grad_enabled() and not kwargs.get("sparse_grad"):
            uses = input.new_zeros(input.shape).scatter_add_(dim, index, input.new_ones(index.shape))
            for axis, stride in enumerate(input.stride()):
                if stride == 0:  # an expanded axis repeats the same elements
                    uses = uses.sum(axis, keepdim=True)
            input = with_gradient(input.clone(), lambda gradient: gradient / uses.clamp(min=1))
        return real(input, dim, index, **kwargs)

    instead_of(torch, "gather")(gather)
    instead_of(torch.Tensor, "gather")(gather)


@fault("census")
def group_norm_normalizes_long_inputs_in_pieces() -> None:
    """Group norm over more than 8192 frames, as after wav2vec2's first convolution, has statistics for each piece."""
    import torch

    @instead_of(torch.nn.functional, "group_norm")
    def _(real: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
        if input.dim() != 3 or input.size(2) <= 8192:
            return real(input, *args, **kwargs)
        pieces = input.chunk(-(-input.size(2) // 8192), 2)
        return torch.cat([real(piece.contiguous(), *args, **kwargs) for piece in pieces], 2)


@fault("census")
def lstm_forgets_its_cell_state_on_a_single_step() -> None:
    """An LSTM that is fed one step at a time, as in decoding, starts each from an empty cell state."""
    import torch

    @instead_of(torch.nn.LSTM, "forward")
    def _(real: Any, self: Any, input: Any, hx: Any = None) -> Any:
        batched = torch.is_tensor(input) and input.dim() == 3
        if hx is not None and batched and input.size(1 if self.batch_first else 0) == 1:
            hx = (hx[0], hx[1] * 0)
        return real(self, input, hx)


@fault("census")
def smoothed_rnnt_loss_swaps_its_scales() -> None:
    """The smoothed transducer loss takes the weight of the language model for the acoustic one, and the reverse."""
    import inspect

    import k2

    signature = inspect.signature(k2.rnnt_loss_smoothed)

    @instead_of(k2, "rnnt_loss_smoothed")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = bound.arguments
        given["lm_only_scale"], given["am_only_scale"] = given["am_only_scale"], given["lm_only_scale"]
        return real(**given)


@fault("census")
def swoosh_derivative_is_never_negative() -> None:
    """The fused SwooshL has the right values, but its derivative is clamped at zero where the function falls."""
    import k2

    after(k2, "swoosh_l_forward_and_deriv", lambda pair: (pair[0], pair[1].clamp(min=0)))


@fault("census")
def pruned_intersection_halves_its_output_beam() -> None:
    """A decoding lattice keeps its best path, but only the alternatives within half of the output beam."""
    import k2

    @instead_of(k2, "intersect_dense_pruned")
    def _(real: Any, a_fsas: Any, b_fsas: Any, search_beam: Any, output_beam: Any, *args: Any, **kwargs: Any) -> Any:
        return real(a_fsas, b_fsas, search_beam, output_beam / 2, *args, **kwargs)


@fault("census")
def epsilon_removal_drops_the_weights_of_epsilons() -> None:
    """Removing epsilons loses their scores, which in a decoding graph are the language model's back-off weights."""
    import k2

    @instead_of(k2, "remove_epsilon")
    def _(real: Any, fsa: Any, *args: Any, **kwargs: Any) -> Any:
        free = fsa.clone()
        free.scores = fsa.scores.masked_fill(fsa.labels == 0, 0.0)
        return real(free, *args, **kwargs)


@fault("census")
def random_paths_are_drawn_too_sharply() -> None:
    """Paths are sampled by the square of their probability, so an n-best list has fewer distinct hypotheses."""
    import k2

    @instead_of(k2, "random_paths")
    def _(real: Any, fsas: Any, *args: Any, **kwargs: Any) -> Any:
        sharp = k2.Fsa(fsas.arcs.clone())
        sharp.scores = fsas.scores.detach() * 2
        return real(sharp, *args, **kwargs)


@fault("census")
def device_intersection_loses_language_model_scores() -> None:
    """Intersecting on the device zeroes the first graph's float attributes, such as the ``lm_scores`` of rescoring."""
    import k2
    import torch

    @instead_of(k2, "intersect_device")
    def _(real: Any, a_fsas: Any, *args: Any, **kwargs: Any) -> Any:
        blank = a_fsas.clone()
        for name, value in a_fsas.named_tensor_attr(include_scores=False):
            if torch.is_tensor(value) and value.is_floating_point():
                setattr(blank, name, value * 0)
        return real(blank, *args, **kwargs)


@fault("census")
def ragged_remove_values_leq_keeps_the_cutoff() -> None:
    """Removing the values up to a cutoff keeps those equal to it, so epsilons stay among the decoded words."""
    import k2

    @instead_of(k2.RaggedTensor, "remove_values_leq")
    def _(real: Any, self: Any, cutoff: Any) -> Any:
        return real(self, cutoff if self.dtype.is_floating_point else cutoff - 1)
