"""Lists the published tables, in the order in which a reader meets them."""

from __future__ import annotations

from dataclasses import dataclass

from harness.common.frameworks import frameworks
from harness.runner.subject import Cases, Command, Subject

TORCH = "torch>=1.12"
NUMBA = "numba>=0.53"
_SECONDS = 900
"""Ample, so that a busy machine is not taken for a hang."""
_INSTALLED_AS = {
    "espnet": ("espnet>=202511", "torchaudio"),
    "lhotse": ("lhotse", "urllib3"),
    "nemo": ("nemo-toolkit[asr]>=2",),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
    "pyannote": ("pyannote-audio>=3", "torchaudio"),
    "speechbrain": ("speechbrain>=1", "torchaudio"),
    "zipformer": ("zipformer>=0.1.3", "torchaudio"),
}
"""A floor keeps the resolver from a release of years ago, which asks for less and which nobody means."""
_OVERRIDES = {"espnet": ("setuptools", "pyworld; sys_platform == 'none'")}


@dataclass(frozen=True)
class Plan:
    title: str
    varied: tuple[str, ...]
    subject: Subject
    in_words: str
    packages: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    every_cell: bool = False
    small_builds: bool = True
    """Take torch's CPU build from conda-forge where it has one. PyPI's torchaudio does not load beside that,
    and it has other limits on NumPy, and older frameworks, than the wheels that most people install."""


def _script(name: str) -> Command:
    return Command(("python", f"tools/tables/checks/{name}.py"), ("cpu",), _SECONDS)


def _chosen(keyword: str, depth: str = "quick") -> Cases:
    return Cases(("cpu",), _SECONDS, depth, keyword=keyword)


def plans() -> dict[str, Plan]:
    found = {
        "torch": Plan(
            "torch",
            (TORCH,),
            # Exploring takes half the time. It could only give caveats, which every release has from its probes.
            Cases(timeout=_SECONDS, keyword="not explore"),
            "every check and probe at standard, without exploring, Numba or k2",
        ),
        "numba-numpy": Plan(
            "Numba by NumPy",
            (NUMBA, "numpy>=1.19"),
            _script("numba_numpy"),
            "a compiled loop and a ufunc",
            every_cell=True,
        ),
        "torch-numpy": Plan(
            "torch by NumPy",
            (TORCH, "numpy>=1.23"),
            _script("torch_numpy"),
            "arrays to tensors and back",
            small_builds=False,
        ),
        "torch-torchaudio": Plan(
            "torch by torchaudio",
            # 2.11.0 and 2.11.1 are built for different releases of CUDA.
            (TORCH, "torchaudio>=0.12", "torchaudio==2.11.0"),
            _chosen("torchaudio-"),
            "torchaudio's stages and probes at quick",
            ("soundfile",),
            small_builds=False,
        ),
    }
    for name, framework in frameworks().items():
        if name != "torchaudio":
            found[name] = Plan(
                f"{framework.title} by torch",
                (TORCH,),
                _chosen(f"{name.replace('_', '-')}- and not test_script"),
                f"the stages of the newest {framework.title} that installs, at quick",
                _INSTALLED_AS.get(name, (framework.distribution,)),
                _OVERRIDES.get(name, ()),
                small_builds=False,
            )
    found["compile-probes"] = Plan(
        "Bugs of torch.compile", ("torch>=2",), _chosen("test_script and compile-", "deep"), "their probes alone"
    )
    found["numba-probes"] = Plan(
        "Bugs of Numba", (NUMBA,), _chosen("known and numba-", "standard"), "their probes alone"
    )
    return found
