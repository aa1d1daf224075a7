"""torch's operators and optimizers."""

import copy

import numpy as np

from harness.plugin.probes import probe


@probe("torch-rfft-removed", needs=["torch"])
def test_rfft(on, workaround):
    import torch

    ones = torch.ones(16)
    if workaround and not callable(torch.fft):
        spectrum = torch.view_as_real(torch.fft.rfft(ones))
    else:
        spectrum = torch.rfft(ones, 1)
    assert spectrum[0].tolist() == [16, 0]


@probe("adam-resume-capturable", needs=["torch"])
def test_adam_resumes(on, workaround):
    import torch

    weight = on.tensor([1.0], grad=True)
    adam = torch.optim.Adam([weight], lr=0.25)
    weight.sum().backward()
    adam.step()
    adam.load_state_dict(copy.deepcopy(adam.state_dict()))
    for state in adam.state.values() if workaround else ():
        state["step"] = state["step"].cpu() if torch.is_tensor(state["step"]) else state["step"]
    adam.step()
    assert abs(weight.item() - 0.5) < 1e-4


@probe("cufft-rtx4090", needs=["torch"])
def test_cufft(on, workaround):
    import torch.fft

    signal = on.tensor(np.ones(1000))
    assert abs(torch.fft.rfft(signal.cpu() if workaround else signal)[0].item() - 1000) < 1e-2


def ctc_faults(on, *, cudnn, frames, target_lengths, weight=1.0, repeat=False, **options):
    """Which of the loss and the gradient differ from the CPU's in float64. These faults are gross."""
    import torch

    random = np.random.RandomState(0)
    logits, targets = random.randn(frames, len(target_lengths), 50), random.randint(1, 50, sum(target_lengths))
    targets = np.ones_like(targets) if repeat else targets  # repeats need a blank between them
    # cuDNN gets the work only if the targets are concatenated, int32 and on the host.
    integers = [torch.tensor(values) for values in (targets, [frames] * len(target_lengths), target_lengths)]

    def compute(inputs, integers):
        loss = torch.nn.functional.ctc_loss(inputs.log_softmax(-1), *integers, reduction="sum", **options)
        (loss * weight).backward()
        return loss.item(), inputs.grad.cpu().numpy()

    want = compute(torch.tensor(logits, requires_grad=True), integers)
    got = compute(on.tensor(logits, grad=True), [one.int() if cudnn else one.to(on.device) for one in integers])
    return [name for name, *pair in zip(("loss", "gradient"), got, want) if not np.allclose(*pair, 1e-2, 1e-2)]


@probe("cudnn-ctc-gradient", needs=["torch"])
def test_cudnn_ctc_gradient(on, workaround):
    faults = ctc_faults(on, cudnn=not workaround, frames=50, target_lengths=[20] * 16, weight=0.125)
    assert "gradient" not in faults, "the gradient of a scaled CTC loss is wrong"


@probe("cudnn-ctc-host-lengths", needs=["torch"])
def test_cudnn_ctc_with_lengths_on_the_host(on, workaround):
    assert not ctc_faults(on, cudnn=not workaround, frames=100, target_lengths=[1 + row % 9 for row in range(50)])


@probe("cudnn-ctc-zero-infinity", needs=["torch"])
def test_cudnn_ctc_with_an_impossible_target(on, workaround):
    faults = ctc_faults(on, cudnn=not workaround, frames=4, target_lengths=[2, 4], zero_infinity=True, repeat=True)
    assert not faults, f"with zero_infinity, these are wrong: {', '.join(faults)}"
