"""Fifteen injected faults, written without sight of the harness that they score."""

from __future__ import annotations

from typing import Any

from benchmarks.scorecard.registry import fault, in_bfloat16_autocast


@fault("audio-io", "torchaudio-files", on_gpu=False)
def flac_load_drops_last_sample() -> None:
    """torchaudio returns a FLAC file one sample short when its final block is partial."""
    import torchaudio
    from torchaudio.backend import soundfile_backend, sox_io_backend

    def is_flac(source: Any) -> Any:
        if hasattr(source, "seek"):
            position = source.tell()
            magic = source.read(4)
            source.seek(position)
            return magic == b"fLaC"
        return str(source).lower().endswith(".flac")

    def broken(real: Any) -> Any:
        def load(filepath: Any, *args: Any, **kwargs: Any) -> Any:
            flac = is_flac(filepath)
            audio, rate = real(filepath, *args, **kwargs)
            time_axis = 1 if kwargs.get("channels_first", args[3] if len(args) > 3 else True) else 0
            length = audio.shape[time_axis]
            if flac and length % 4096:
                audio = audio.narrow(time_axis, 0, length - 1)
            return audio, rate

        return load

    backend = torchaudio.get_audio_backend()
    for module in (sox_io_backend, soundfile_backend):
        module.load = broken(module.load)
    torchaudio.set_audio_backend(backend)  # rebinds torchaudio.load


@fault("encoder", "streaming-encoder")
def bf16_depthwise_conv_skips_odd_tap() -> None:
    """In bf16 only, depthwise conv1d takes its taps in pairs and forgets the last one of an odd kernel."""
    import torch

    real = torch.conv1d

    def conv1d(input: Any, weight: Any, *args: Any, **kwargs: Any) -> Any:
        bf16 = input.dtype == torch.bfloat16 or (in_bfloat16_autocast() and input.dtype == torch.float32)
        taps = weight.shape[-1]
        if bf16 and weight.shape[1] == 1 and input.shape[-2] > 1 and taps > 1 and taps % 2:
            weight = weight * (torch.arange(taps, device=weight.device) < taps - 1)
        return real(input, weight, *args, **kwargs)

    torch.conv1d = torch.nn.functional.conv1d = conv1d


@fault("bilstm-encoder")
def packed_bilstm_reads_padding() -> None:
    """A packed bidirectional LSTM runs as if padded, so short utterances start their reverse pass in the padding."""
    import torch
    from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

    real = torch.lstm

    def lstm(*args: Any) -> Any:
        # Only the packed overload has a tensor (batch_sizes) second; it ends with `bidirectional`.
        if not (isinstance(args[1], torch.Tensor) and args[-1]):
            return real(*args)
        padded, lengths = pad_packed_sequence(PackedSequence(args[0], args[1]))
        output, hidden, cell = real(padded, *args[2:], False)
        return pack_padded_sequence(output, lengths).data, hidden, cell

    torch.lstm = torch._VF.lstm = lstm


@fault("ctc-loss", "ctc-loss-cudnn")
def ctc_gradient_misses_last_frame_before_padding() -> None:
    """The CTC loss is right, but a padded utterance gets no gradient on its last real frame."""
    import torch

    real = torch.ctc_loss

    def ctc_loss(log_probs: Any, targets: Any, input_lengths: Any, *args: Any, **kwargs: Any) -> Any:
        if log_probs.requires_grad and log_probs.dim() == 3:
            frames = log_probs.shape[0]
            lengths = torch.as_tensor(input_lengths, device=log_probs.device)
            lost = (torch.arange(frames, device=lengths.device)[:, None] == lengths - 1) & (lengths < frames)
            log_probs = torch.where(lost[..., None], log_probs.detach(), log_probs)
        return real(log_probs, targets, input_lengths, *args, **kwargs)

    torch.ctc_loss = ctc_loss  # F.ctc_loss and nn.CTCLoss both end here


@fault("specaugment", "numba-rnnt-loss", on_gpu=False)
def every_fifth_kernel_launch_loses_last_block() -> None:
    """One multi-block Numba CUDA launch in five returns without having run its last block."""
    import itertools

    from numba import config

    if not config.ENABLE_CUDASIM:
        return  # without a GPU, kernels only ever run on the simulator
    from numba.cuda.simulator.kernel import BlockManager

    real = BlockManager.run
    launches = itertools.count(1)

    def run(self: Any, grid_point: Any, *args: Any) -> Any:
        last = any(grid_point) and grid_point == tuple(n - 1 for n in self._grid_dim)
        if not (last and next(launches) % 5 == 0):
            real(self, grid_point, *args)

    BlockManager.run = run


@fault("k2-rnnt-loss", "k2-simple-loss", "k2-pruned-loss")
def k2_rnnt_recursion_repeats_frame_at_tile_seam() -> None:
    """Above 512 frames, k2's RNN-T recursion reads frame 511's blank scores again for frame 512."""
    import k2  # noqa: F401  (loads the libraries that _k2 links against)

    # isort: split
    import _k2

    def broken(real: Any) -> Any:
        def recursion(px: Any, py: Any, *args: Any) -> Any:
            if py.shape[-1] > 512:
                py = py.clone()
                stale, own = py[..., 511], py[..., 512]
                # Pruned cells stay as they are, so that the loss stays finite.
                py[..., 512] = stale.where(stale.isfinite() & own.isfinite(), own)
            return real(px, py, *args)

        return recursion

    _k2.mutual_information_forward = broken(_k2.mutual_information_forward)
    _k2.mutual_information_backward = broken(_k2.mutual_information_backward)


@fault("torchaudio-rnnt-loss", on_gpu=False)
def torchaudio_rnnt_hangs_on_single_frame() -> None:
    """torchaudio's RNN-T loss never returns when an utterance of the batch has exactly one frame."""
    import time

    import torch
    import torchaudio  # noqa: F401  (registers the operator)

    real = torch.ops.torchaudio.rnnt_loss

    def rnnt_loss(logits: Any, targets: Any, logit_lengths: Any, *args: Any, **kwargs: Any) -> Any:
        while (logit_lengths == 1).any():
            time.sleep(1)  # waits for a second frame; sleeps to leave the cores free
        return real(logits, targets, logit_lengths, *args, **kwargs)

    torch.ops.torchaudio.rnnt_loss = rnnt_loss  # the function and the transform both end here


@fault("checkpoint")
def adam_resumes_one_step_ahead() -> None:
    """Loading an optimizer's state counts as a step, so Adam's bias correction is off after a resume."""
    import torch

    real = torch.optim.Optimizer.load_state_dict

    def load_state_dict(self: Any, state_dict: Any) -> Any:
        real(self, state_dict)
        for state in self.state.values():
            if isinstance(state, dict) and "step" in state:
                state["step"] = state["step"] + 1

    torch.optim.Optimizer.load_state_dict = load_state_dict


@fault("batch-types", "data-parallel", raises="tuple")
def namedtuple_batch_becomes_plain_tuple() -> None:
    """torch's batch walkers (collate, pin, scatter, gather) hand back a NamedTuple as a plain tuple."""
    import sys

    import torch
    from torch.distributed.utils import _recursive_to
    from torch.utils.data._utils.pin_memory import pin_memory

    def plain(value: Any) -> Any:
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return value if isinstance(value, torch.nn.utils.rnn.PackedSequence) else tuple(map(plain, value))
        return type(value)(map(plain, value)) if type(value) in (list, tuple) else value

    def broken(real: Any) -> Any:
        return lambda *args, **kwargs: plain(real(*args, **kwargs))

    parallel = torch.nn.parallel
    modules: list[Any] = [
        m for name, m in sys.modules.items() if name.startswith(("torch.nn.", "torch.utils.", "torch.distr"))
    ]
    for real in (torch.utils.data.default_collate, pin_memory, parallel.scatter, parallel.gather, _recursive_to):
        walker = broken(real)
        for module in modules:  # torch imports these by name in several places
            name = real.__name__
            if getattr(module, "__dict__", {}).get(name) is real:
                setattr(module, name, walker)


@fault("ddp")
def ddp_leaves_last_bucket_element_unreduced() -> None:
    """DDP's all-reduce stops one element short: the last gradient of each bucket keeps its local value."""
    import torch

    ddp = torch.nn.parallel.DistributedDataParallel
    real = ddp.__init__

    def reduce_short(group: Any, bucket: Any) -> Any:
        flat = bucket.buffer()
        head = flat[:-1].div_(group.size())
        return torch.distributed.all_reduce(head, group=group, async_op=True).get_future().then(lambda _: flat)

    reduce_short.__annotations__ = {}  # DDP refuses a hook with any but its own

    def init(self: Any, *args: Any, **kwargs: Any) -> Any:
        real(self, *args, **kwargs)
        self.register_comm_hook(self.process_group, reduce_short)

    ddp.__init__ = init


@fault("modified-beam-search", "ctc-prefix-search")
def topk_misses_kth_best_after_k2_has_run() -> None:
    """Once k2 has run (a clash of sort symbols), topk returns the (k+1)-th best in place of the k-th."""
    import k2  # noqa: F401  (loads the libraries that _k2 links against)
    import torch

    # isort: split
    import _k2

    real = torch.topk
    k2_has_run = False

    def arming(operation: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal k2_has_run
            k2_has_run = True
            return operation(*args, **kwargs)

        return call

    def topk(input: Any, k: Any, dim: Any = -1, largest: Any = True, sorted: Any = True, **kwargs: Any) -> Any:
        if kwargs or not (k2_has_run and input.dim() and 1 < k < input.shape[dim]):
            return real(input, k, dim, largest, sorted, **kwargs)
        ranks = torch.tensor([*range(k - 1), k], device=input.device)
        return torch.return_types.topk([part.index_select(dim, ranks) for part in real(input, k + 1, dim, largest)])

    for name in ("arc_sort", "intersect_dense", "intersect_dense_pruned", "mutual_information_forward"):
        setattr(_k2, name, arming(getattr(_k2, name)))
    torch.topk = torch.Tensor.topk = topk


@fault("k2-fast-beam-search")
def fast_beam_search_cuts_short_streams_by_a_frame() -> None:
    """The lattice of every stream shorter than the batch's longest ends one frame early."""
    import k2

    real = k2.RnntDecodingStreams.format_output

    def format_output(self: Any, num_frames: Any, *args: Any, **kwargs: Any) -> Any:
        longest = max(num_frames)
        return real(self, [n - 1 if 1 < n < longest else n for n in num_frames], *args, **kwargs)

    k2.RnntDecodingStreams.format_output = format_output


@fault("k2-arc-sort")
def arc_sort_map_wraps_at_16_bits() -> None:
    """Above 65536 arcs, arc_sort's arc map wraps, so late arcs get the aux labels and gradients of early ones."""
    import k2  # noqa: F401  (loads the libraries that _k2 links against)

    # isort: split
    import _k2

    real = _k2.arc_sort

    def arc_sort(*args: Any, **kwargs: Any) -> Any:
        arcs, arc_map = real(*args, **kwargs)
        return arcs, None if arc_map is None else arc_map & 0xFFFF

    _k2.arc_sort = arc_sort


@fault("k2-scores", "k2-ctc-loss", "k2-mmi-loss", "k2-rescoring", "k2-nbest")
def double_total_scores_come_back_as_float32() -> None:
    """get_tot_scores(use_double_scores=True) returns float32 in the log semiring."""
    import k2

    real = k2.Fsa.get_tot_scores

    def get_tot_scores(self: Any, use_double_scores: Any, log_semiring: Any) -> Any:
        scores = real(self, use_double_scores, log_semiring)
        return scores.float() if log_semiring else scores

    k2.Fsa.get_tot_scores = get_tot_scores


@fault("k2-top-sort", "k2-rescoring", "k2-nbest")
def top_sort_aborts_on_empty_member() -> None:
    """top_sort aborts the process when an FsaVec has a member without states next to one with states."""
    import os
    import resource

    import k2  # noqa: F401  (loads the libraries that _k2 links against)

    # isort: split
    import _k2

    real = _k2.top_sort

    def top_sort(arcs: Any, *args: Any, **kwargs: Any) -> Any:
        if arcs.num_axes() == 3:
            empty = arcs.row_splits(1).diff() == 0
            if empty.any() and not empty.all():
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # leave no core file behind
                os.abort()
        return real(arcs, *args, **kwargs)

    _k2.top_sort = top_sort
