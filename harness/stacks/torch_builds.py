"""Which build of torch a spec means, and where to get it."""

from __future__ import annotations

from dataclasses import dataclass

from packaging.version import Version

from harness.stacks.spec import LATEST, Spec, pin

# The default index has one Linux build of each release. From this release on, it is for this CUDA.
_DEFAULT_CUDA = {
    "1.3": "10.1",
    "1.5": "10.2",
    "1.13": "11.7",
    "2.1": "12.1",
    "2.5": "12.4",
    "2.7": "12.6",
    "2.8": "12.8",
    "2.11": "13.0",
}


@dataclass(frozen=True)
class TorchSource:
    requirement: str | None = None
    backend: str | None = None
    """The name of one of PyTorch's own indexes."""


def default_cuda(torch: str) -> str | None:
    matching = [cuda for first, cuda in _DEFAULT_CUDA.items() if torch == LATEST or Version(torch) >= Version(first)]
    return matching[-1] if matching else None


def torch_sources(spec: Spec, *, has_gpu: bool) -> list[TorchSource]:
    """The ways to get the spec's torch, best first."""
    if not spec.torch:
        return [TorchSource()]
    plain = TorchSource(pin("torch", spec.torch))
    if "+" in spec.torch:
        return [plain, TorchSource(plain.requirement, spec.torch.partition("+")[2])]
    if spec.cuda is None:
        # With no GPU, the CPU build saves gigabytes. But k2 must match torch's build.
        return [plain] if has_gpu or spec.k2 else [*_build(spec.torch, "cpu"), plain]
    if spec.cuda == default_cuda(spec.torch):
        return [plain]
    return _build(spec.torch, "cpu" if spec.cuda == "cpu" else "cu" + spec.cuda.replace(".", ""))


def _build(torch: str, backend: str) -> list[TorchSource]:
    """From the user's own mirrors if they have it, and else from PyTorch's index."""
    mirrored = [TorchSource(f"torch=={torch}+{backend}")] if torch.count(".") >= 2 else []
    return [*mirrored, TorchSource(pin("torch", torch), backend)]
