"""Turns the names that people and tracebacks use into the names of distributions."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection

from harness.common.packages import SPEECH_PACKAGES, canonical

PYTHON = "python"
REMOVED_FROM_PYTHON = {
    **dict.fromkeys(("distutils", "imp", "asyncore"), "3.12"),
    **dict.fromkeys(("aifc", "audioop", "cgi", "chunk", "imghdr", "lib2to3", "pipes", "sndhdr", "sunau"), "3.13"),
}
"""The modules that the standard library has lost, each with the first Python that lacks it."""
REPUBLISHED = {
    "distutils": "setuptools",
    "audioop": "audioop-lts",
    **{module: f"standard-{module}" for module in ("aifc", "cgi", "chunk", "imghdr", "pipes", "sndhdr", "sunau")},
}
"""The distributions that Python's release notes name in place of those."""
_BY_MODULE = {
    "nemo": "nemo-toolkit",
    "whisper": "openai-whisper",
    "stable_whisper": "stable-ts",
    "espnet2": "espnet",
    "espnet3": "espnet",
    "_k2": "k2",
    "_kaldifeat": "kaldifeat",
    "_soundfile": "soundfile",
    "_torch_sox": "torchaudio",
    "_torchaudio": "torchaudio",
    "torio": "torchaudio",
    "functorch": "torch",
    "lightning_fabric": "pytorch-lightning",
    "pkg_resources": "setuptools",
    "hydra": "hydra-core",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "yaml": "pyyaml",
    "paddle": "paddlepaddle",
    "PIL": "pillow",
    "cv2": "opencv-python",
    "attr": "attrs",
    "dateutil": "python-dateutil",
    "ffmpeg": "ffmpeg-python",
    "df": "deepfilternet",
    "melo": "melotts",
    "tortoise": "tortoise-tts",
    "chatterbox": "chatterbox-tts",
    "piper": "piper-tts",
    "torch_complex": "torch-complex",
    "_sentencepiece": "sentencepiece",
    "OpenSSL": "pyopenssl",
    "flash_attn_2_cuda": "flash-attn",
}
_NAMESPACES = ("pyannote", "google", "ruamel", "cuda")
"""Each folder within these is a distribution of its own."""
_IN_A_NAMESPACE = {"google-protobuf": "protobuf", "cuda-cuda": "cuda-bindings", "cuda-cudart": "cuda-bindings"}
_RIVALS = {
    "tts": ("coqui-tts",),
    "onnxruntime": ("onnxruntime-gpu",),
    "opencv-python": ("opencv-python-headless",),
    "trainer": ("coqui-tts-trainer",),
    "coqpit": ("coqpit-config",),
    "triton": ("triton-windows",),
}
"""Distributions that install the same module."""
_AS_TYPED = {
    "pytorch": "torch",
    "pysoundfile": "soundfile",
    "py": PYTHON,
    "numpy-base": "numpy",
    "nemo": "nemo-toolkit",
    "pyannote": "pyannote-audio",
}
ABBREVIATIONS = {
    "nn": "torch.nn",
    "np": "numpy",
    "nb": "numba",
    "pl": "pytorch_lightning",
    "sf": "soundfile",
    "sb": "speechbrain",
}
"""What modules are usually imported as."""
FAMILIAR = (
    *SPEECH_PACKAGES,
    *("nemo-toolkit", "speechbrain", "espnet", "icefall", "transformers", "tokenizers", "huggingface-hub", "datasets"),
    *("accelerate", "peft", "diffusers", "openai-whisper", "faster-whisper", "whisperx", "ctranslate2", "funasr"),
    *("pyannote-audio", "coqui-tts", "tts", "fairseq", "onnxruntime-gpu", "onnxruntime", "onnx", "torchvision"),
    *("torchtext", "flash-attn", "xformers", "deepspeed", "bitsandbytes", "hydra-core", "omegaconf", "hyperpyyaml"),
    *("typeguard", "protobuf", "pydantic", "pyarrow", "pandas", "matplotlib", "scikit-learn", "gradio", "tensorflow"),
    *("av", "jiwer", "phonemizer", "pyworld", "pydub", "demucs", "modelscope", "sherpa-onnx", "webdataset", "vllm"),
)
"""The names that are recognised in a sentence, where any other word before a number is no package."""


def usual_name(name: str) -> str:
    """Turn a name as conda or a person writes it into the distribution's name."""
    return _AS_TYPED.get(canonical(name), canonical(name))


def distribution_of(module: str) -> str:
    """Name the distribution that usually installs a module. That of the standard library is ``python``."""
    top, *inner = module.split(".")
    if top in sys.stdlib_module_names or top in REMOVED_FROM_PYTHON:
        return PYTHON
    if top in _NAMESPACES and inner:
        name = canonical(f"{top}-{inner[0]}")
        return _IN_A_NAMESPACE.get(name, name)
    return _BY_MODULE.get(top) or canonical(top.strip("_"))


def is_familiar(module: str) -> bool:
    """Say whether a module's distribution is known, and not only guessed from its name."""
    return module.partition(".")[0] in (*_BY_MODULE, "pyannote") or distribution_of(module) in FAMILIAR


def installed_as(package: str, installed: Collection[str]) -> str:
    """Choose the distribution that an environment has, among those that install the same module."""
    return next((rival for rival in _RIVALS.get(package, ()) if rival in installed), package)


def module_at(path: str) -> str | None:
    """Give the module that a file is, if it is installed or in a checkout of a familiar project."""
    if found := re.search(r".*(?:site|dist)-packages/+(?:[^/]+\.egg/)?(.+)", path):
        return _dotted(found[1])
    if found := re.search(r"(?i)/(?:lib/python3\.\d+|python3?\d*/lib|envs/[^/]+/lib)/(.+)", path):
        return _dotted(found[1])
    folders = path.split("/")
    for index in range(1, len(folders) - 1):
        # As in NeMo/nemo. One such folder alone is as often the user's own project.
        if is_familiar(folders[index]) and folders[index].lower().rstrip("23") in folders[index - 1].lower():
            return _dotted("/".join(folders[index:]))
    return None


def _dotted(file: str) -> str | None:
    # Markdown eats the backslash before an underscore in a Windows path, and the underscores of __init__.
    file = re.sub(r"(?:[/_]_*init_*)?\.[^/]*$", "", file)
    file = re.sub(r"^([^/]+?)(_(?:extension|backend|internal|ops|core))\b", _parted, file)
    module = file.replace("/", ".")
    if re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", module, re.A):
        return module
    return None


def _parted(found: re.Match[str]) -> str:
    if found[1].startswith("torch"):
        return f"{found[1]}/{found[2]}"
    return found[0]
