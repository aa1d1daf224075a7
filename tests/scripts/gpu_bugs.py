"""Faults for ``--inject`` on the null GPU, which behave as catalogued bugs of real GPUs do."""

import torch


def cudnn_ctc_reads_host_lengths_on_the_device():
    real = torch.nn.functional.ctc_loss

    def ctc_loss(log_probs, targets, lengths, *rest, **options):
        for_cudnn = log_probs.is_cuda and targets.dim() == 1 and targets.dtype == torch.int32
        if for_cudnn and torch.is_tensor(lengths) and lengths.dtype == torch.int32 and not lengths.is_cuda:
            raise RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED")
        return real(log_probs, targets, lengths, *rest, **options)

    torch.nn.functional.ctc_loss = ctc_loss


def forced_align_names_the_current_device():
    import torchaudio.functional

    def forced_align(log_probs, *args, **kwargs):
        raise RuntimeError(f"launched on cuda:{torch.cuda.current_device()} for {log_probs.device}")

    torchaudio.functional.forced_align = forced_align


def lstm_autocasts_to_fp16():
    """The feature test's small LSTM answers as cuDNN's does, and the stage's own says how it was called."""

    def forward(lstm, x, state=None):
        if lstm.input_size > 2:
            raise RuntimeError(f"weights in {lstm.weight_ih_l0.dtype}, autocast {torch.is_autocast_enabled()}")
        output = x * lstm.bias_ih_l0[0]
        return output.half() if torch.is_autocast_enabled() else output, None

    torch.nn.LSTM.forward = forward
    torch.nn.LSTM.flatten_parameters = lambda lstm: None  # it would ask cuDNN
