"""Finds versions that do not fit together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from harness.common.packages import numbers
from harness.common.system.cuda import capability_range, cuda_of_tag, has_code_for, why_not_on

_LAST_TORCHAUDIO_OF_ONE_TORCH = (2, 10)


def misfits(versions: Mapping[str, str]) -> list[str]:
    return [*_k2(versions), *_torchaudio(versions), *_hardware(versions), *_nvvm(versions)]


def _series(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]


def _k2(versions: Mapping[str, str]) -> Iterator[str]:
    for name, label in (("python", "Python"), ("torch", "torch"), ("cuda", "CUDA")):
        built, used = versions.get(f"k2-{name}"), versions.get(name)
        if built and used and built != "cpu" and _series(built) != _series(used):
            beside = "a CPU build of torch" if used == "cpu" else used
            yield f"k2 was built for {label} {built}, and runs with {beside}."
    if versions.get("k2-cuda") == "cpu" and "gpu" in versions:
        yield "k2 is a CPU build, and cannot use the GPU."


def _torchaudio(versions: Mapping[str, str]) -> Iterator[str]:
    audio, torch = versions.get("torchaudio", ""), versions.get("torch", "")
    if len(_series(audio)) == len(_series(torch)) == 2:
        major, minor = _series(audio)
        wanted = (major or 1, minor)
        # Later ones are built against torch's stable interface.
        if _series(torch) != wanted and (wanted <= _LAST_TORCHAUDIO_OF_ONE_TORCH or _series(torch) < wanted):
            yield f"torchaudio {audio} is for torch {wanted[0]}.{wanted[1]}, and this is {torch}."
    built, used = cuda_of_tag(audio.partition("+")[2]) or versions.get("torchaudio-cuda"), versions.get("cuda")
    if built and used and built != "cpu" and _series(built) != _series(used):
        yield f"torchaudio was built for CUDA {built}, and torch for {used}."


def _hardware(versions: Mapping[str, str]) -> Iterator[str]:
    cuda, capability, driver = (versions.get(name) for name in ("cuda", "capability", "driver"))
    if not cuda or not (capability or driver or "driver-cuda" in versions):
        return
    # The list of what was built says more than CUDA's own range.
    if why := why_not_on(cuda, None if "architectures" in versions else capability, driver):
        yield f"torch cannot use the GPU: {why}."
    elif not driver and capability_range(cuda) and numbers(versions.get("driver-cuda", cuda))[:1] < numbers(cuda)[:1]:
        yield f"torch cannot use the GPU: it needs CUDA {cuda}, and the driver stops at {versions['driver-cuda']}."
    for package, key in (("torch", "architectures"), ("k2", "k2-architectures")):
        if capability and key in versions and not has_code_for(versions[key].split(), numbers(capability)):
            yield f"{package} has no code for compute capability {capability}, only for {versions[key]}."


def _nvvm(versions: Mapping[str, str]) -> Iterator[str]:
    """Check NVVM against the driver. A paste gives NVVM's version as that of its package or toolkit."""
    carriers = ("nvvm", "nvidia-nvvm", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-nvcc-cu11", "nvcc")
    nvvm, driver = next((versions[name] for name in carriers if name in versions), None), versions.get("driver-cuda")
    if "numba" in versions and nvvm and driver and _series(nvvm) > _series(driver):
        yield (
            f"Numba's NVVM is of CUDA {nvvm}, and the driver takes PTX up to CUDA {driver}. "
            "Kernels will not load unless nvJitLink compiles them (numba-ptx-newer-than-driver)."
        )
