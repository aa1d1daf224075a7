"""Twenty more injected faults in operations that public recipes call, written without sight of the cases."""

from __future__ import annotations

from typing import Any

from benchmarks.scorecard.registry import fault, instead_of, with_gradient


@fault("census")
def logaddexp_overwrites_its_operand_too_early() -> None:
    """With ``out=`` its own first operand, as when a beam search merges hypotheses, it rereads what it has written."""
    import torch

    @instead_of(torch, "logaddexp")
    def _(real: Any, input: Any, other: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out")
        if out is not None and out.numel() and out.data_ptr() == input.data_ptr():
            input = torch.maximum(input, other)
        return real(input, other, **kwargs)


@fault("census")
def ctc_gradient_misses_a_blank_that_is_not_zero() -> None:
    """The CTC loss is right, but a blank at any index but 0, such as NeMo's last class, gets no gradient."""
    import torch

    @instead_of(torch.nn.functional, "ctc_loss")
    def _(real: Any, log_probs: Any, *args: Any, **kwargs: Any) -> Any:
        blank = args[3] if len(args) > 3 else kwargs.get("blank", 0)

        def drop_blank(gradient: Any) -> Any:
            gradient = gradient.clone()
            gradient[..., blank] = 0
            return gradient

        if blank:
            log_probs = with_gradient(log_probs.clone(), drop_blank)
        return real(log_probs, *args, **kwargs)


@fault("census")
def label_smoothing_counts_ignored_positions() -> None:
    """A summed cross entropy adds the uniform term of label smoothing at padded positions too."""
    import inspect

    import torch

    signature = inspect.signature(torch.nn.functional.cross_entropy)

    @instead_of(torch.nn.functional, "cross_entropy")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        loss = real(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        logits, target, smoothing = given["input"], given["target"], given.get("label_smoothing", 0.0)
        if not smoothing or given.get("reduction") != "sum" or loss.dim() or target.is_floating_point():
            return loss
        uniform = -logits.log_softmax(1 if logits.dim() > 1 else 0).mean(1 if logits.dim() > 1 else 0)
        return loss + smoothing * (uniform * (target == given.get("ignore_index", -100))).sum().to(loss.dtype)


@fault("census")
def unreduced_kl_divergence_is_clamped_at_zero() -> None:
    """The pointwise terms of a KL divergence, which recipes mask and sum themselves, are never negative."""
    import torch

    @instead_of(torch.nn.functional, "kl_div")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        terms = real(*args, **kwargs)
        return terms.clamp(min=0) if terms.dim() else terms


@fault("census")
def layer_norm_scale_gradient_misreads_transposed_input() -> None:
    """Layer norm of a transposed input, as after a convolution, takes it for contiguous in its scale's gradient."""
    import torch

    @instead_of(torch.nn.functional, "layer_norm")
    def _(real: Any, input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
        learning = weight is not None and weight.requires_grad and torch.is_grad_enabled()
        if not learning or input.is_contiguous() or input.stride(-1) == 1:
            return real(input, normalized_shape, weight, bias, eps)
        result = real(input, normalized_shape, weight.detach(), bias, eps)
        in_memory_order = sorted(range(input.dim()), key=input.stride, reverse=True)
        misread = input.detach().permute(in_memory_order).reshape(input.shape)
        return result + (real(misread, normalized_shape, None, None, eps) * (weight - weight.detach())).to(result.dtype)


@fault("census")
def weight_norm_gain_gradient_is_not_normalized_on_the_last_axis() -> None:
    """Weight norm along the last axis, as in wav2vec2's positions, does not divide its gain's gradient by the norm."""
    import importlib

    import torch

    def weight_norm(real: Any, v: Any, g: Any, dim: int = 0) -> Any:
        if dim > 0 and dim == v.dim() - 1:
            norm = torch.norm_except_dim(v.detach(), 2, dim)
            g = with_gradient(g.clone(), lambda gradient: gradient * norm.to(gradient.dtype))
        return real(v, g, dim)

    instead_of(importlib.import_module("torch.nn.utils.weight_norm"), "_weight_norm")(weight_norm)
    instead_of(torch, "_weight_norm")(weight_norm)


@fault("census")
def adamw_takes_the_root_of_its_epsilon() -> None:
    """AdamW takes the square root of its epsilon too, which damps the steps of parameters with small gradients."""
    import torch

    @instead_of(torch.optim.AdamW, "step")
    def _(real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        epsilons = [group["eps"] for group in self.param_groups]
        for group in self.param_groups:
            group["eps"] = group["eps"] ** 0.5
        try:
            return real(self, *args, **kwargs)
        finally:
            for group, epsilon in zip(self.param_groups, epsilons):
                group["eps"] = epsilon


@fault("census")
def gradient_clipping_treats_each_parameter_alone() -> None:
    """Clipping reports the right total norm, but limits each parameter's gradient by its own norm."""
    import torch

    def clip(real: Any, parameters: Any, max_norm: Any, *args: Any, **kwargs: Any) -> Any:
        parameters = [parameters] if torch.is_tensor(parameters) else list(parameters)
        before = [(p.grad.detach(), p.grad.detach().clone()) for p in parameters if p.grad is not None]
        total = real(parameters, max_norm, *args, **kwargs)
        for gradient, unclipped in before:
            gradient.copy_(unclipped)
        for parameter in parameters:
            if parameter.grad is not None:
                real([parameter], max_norm, *args, **kwargs)
        return total

    instead_of(torch.nn.utils, "clip_grad_norm_")(clip)
    instead_of(torch.nn.utils.clip_grad, "clip_grad_norm_")(clip)


@fault("census")
def unique_consecutive_restarts_at_each_block() -> None:
    """Collapsing repeats, as in greedy CTC decoding, emits a run twice if it crosses a multiple of 128 frames."""
    import torch

    def collapse(real: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
        result = real(input, *args, **kwargs)
        if not torch.is_tensor(result) or input.dim() != 1 or len(input) <= 128:
            return result
        return torch.cat([real(block, *args, **kwargs) for block in input.split(128)])

    instead_of(torch, "unique_consecutive")(collapse)  # which the tensor's method calls


@fault("census")
def conv2d_puts_unequal_padding_on_one_side() -> None:
    """A 2-D convolution that pads frequency but not time, as in Zipformer's subsampling, puts all of it at the end."""
    import torch

    def conv2d(
        real: Any, input: Any, weight: Any, bias: Any = None, stride: Any = 1, padding: Any = 0, *args: Any, **rest: Any
    ) -> Any:
        if isinstance(padding, (tuple, list)) and len(padding) == 2 and padding[0] == 0 and padding[1] > 0:
            input, padding = torch.constant_pad_nd(input, (0, 2 * padding[1])), 0
        return real(input, weight, bias, stride, padding, *args, **rest)

    instead_of(torch, "conv2d")(conv2d)
    instead_of(torch.nn.functional, "conv2d")(conv2d)


@fault("census")
def matmul_broadcast_gradient_comes_from_one_utterance() -> None:
    """A 4-D right operand broadcast over the batch, such as relative positions, learns from the first item alone."""
    import torch

    def matmul(real: Any, input: Any, other: Any, **kwargs: Any) -> Any:
        learning = torch.is_tensor(other) and other.requires_grad and torch.is_grad_enabled()
        if learning and input.dim() == other.dim() == 4 and kwargs.get("out") is None:
            for axis in (0, 1):
                if other.size(axis) == 1 < input.size(axis):
                    other = torch.cat([other] + [other.detach()] * (input.size(axis) - 1), axis)
        return real(input, other, **kwargs)

    instead_of(torch, "matmul")(matmul)
    instead_of(torch.Tensor, "matmul")(matmul)
    instead_of(torch.Tensor, "__matmul__")(matmul)


@fault("census")
def sum_of_a_mask_along_an_axis_saturates() -> None:
    """Summing booleans along an axis, as when lengths are read back from a padding mask, stops at 255."""
    import torch

    def total(real: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
        result = real(input, *args, **kwargs)
        if input.dtype == torch.bool and result.dtype == torch.int64 and result.dim():
            result.clamp_(max=255)
        return result

    instead_of(torch, "sum")(total)
    instead_of(torch.Tensor, "sum")(total)


@fault("census")
def cosine_similarity_does_not_normalize_a_broadcast_operand() -> None:
    """One vector compared with many, as in wav2vec2's contrastive loss, is not divided by its own norm."""
    import torch

    def cosine(real: Any, x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
        result = real(x1, x2, dim, eps)
        if x1.numel() < x2.numel():
            result = result * torch.broadcast_tensors(x1, x2)[0].norm(dim=dim).to(result.dtype)
        return result

    instead_of(torch, "cosine_similarity")(cosine)
    instead_of(torch.nn.functional, "cosine_similarity")(cosine)


@fault("census")
def dense_fsa_truncates_one_frame_too_many() -> None:
    """A supervision that overhangs the network's output and may be truncated loses its last real frame too."""
    import k2

    @instead_of(k2.DenseFsaVec, "__init__")
    def _(real: Any, self: Any, log_probs: Any, supervision_segments: Any, allow_truncate: int = 0) -> None:
        segments = supervision_segments.clone()
        room = log_probs.size(1) - segments[:, 1]
        excess = segments[:, 2] - room
        cut = (excess > 0) & (excess <= allow_truncate) & (room > 1)
        if cut.any():
            # No other is left longer, since intersection needs the segments in order of length.
            segments[:, 2].clamp_(max=int(room[cut].max()) - 1)
        real(self, log_probs, segments, allow_truncate)


@fault("census")
def pruned_rnnt_loss_doubles_its_delay_penalty() -> None:
    """The pruned transducer loss applies the delay penalty of streaming recipes twice."""
    import inspect

    import k2

    signature = inspect.signature(k2.rnnt_loss_pruned)

    @instead_of(k2, "rnnt_loss_pruned")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        if "delay_penalty" in given:
            given["delay_penalty"] = given["delay_penalty"] * 2
        return real(**given)


@fault("census")
def rnnt_pruning_gives_the_decoder_no_gradient_from_the_last_slot() -> None:
    """Pruning selects the right values, but the last symbol of each window sends no gradient to the decoder."""
    import k2

    def drop_last_slot(gradient: Any) -> Any:
        gradient = gradient.clone()
        gradient[:, :, -1] = 0
        return gradient

    @instead_of(k2, "do_rnnt_pruning")
    def _(real: Any, *args: Any, **kwargs: Any) -> Any:
        am, lm = real(*args, **kwargs)
        return am, with_gradient(lm, drop_last_slot)


@fault("census")
def ctc_graph_merges_doubled_tokens() -> None:
    """The CTC graph of a transcript with the same token twice in a row has that token only once."""
    import itertools

    import k2

    @instead_of(k2, "ctc_graph")
    def _(real: Any, symbols: Any, *args: Any, **kwargs: Any) -> Any:
        ragged = isinstance(symbols, k2.RaggedTensor)
        rows = symbols.tolist() if ragged else symbols
        merged = [[token for token, _ in itertools.groupby(row)] for row in rows]
        if merged != rows:
            symbols = k2.RaggedTensor(merged).to(symbols.device) if ragged else merged
        return real(symbols, *args, **kwargs)


@fault("census")
def total_score_of_a_large_lattice_has_the_best_paths_gradient() -> None:
    """The log-semiring total of lattices with more than 10000 arcs is right, but its gradient is the tropical one."""
    import k2
    import torch

    @instead_of(k2.Fsa, "get_tot_scores")
    def _(real: Any, self: Any, use_double_scores: bool, log_semiring: bool) -> Any:
        total = real(self, use_double_scores, log_semiring)
        if not (log_semiring and total.requires_grad and self.num_arcs > 10000):
            return total
        best = real(self, use_double_scores, False)
        return total.detach() + torch.where(torch.isfinite(best), best - best.detach(), torch.zeros_like(best))


@fault("census")
def ragged_argmax_sees_only_one_warp() -> None:
    """The best of a list of float scores, as in n-best rescoring, is sought only among its first 32."""
    import k2
    import torch

    @instead_of(k2.RaggedTensor, "argmax")
    def _(real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        if self.dtype.is_floating_point and self.numel() > 32:
            shape, axis, values = self.shape, self.num_axes - 1, self.values.detach()
            place = torch.arange(len(values), device=values.device) - shape.row_splits(axis)[shape.row_ids(axis).long()]
            self = k2.RaggedTensor(shape, values.masked_fill(place >= 32, float("-inf")))
        return real(self, *args, **kwargs)


@fault("census")
def fast_beam_search_limits_states_by_its_contexts() -> None:
    """Transducer decoding takes its limit on contexts for that on states too, so it searches far fewer paths."""
    import k2

    @instead_of(k2.RnntDecodingStreams, "__init__")
    def _(real: Any, self: Any, src_streams: Any, config: Any) -> None:
        narrow = k2.RnntDecodingConfig(
            vocab_size=config.vocab_size,
            decoder_history_len=config.decoder_history_len,
            beam=config.beam,
            max_states=min(config.max_states, config.max_contexts),
            max_contexts=config.max_contexts,
        )
        real(self, src_streams, narrow)
