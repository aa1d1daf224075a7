"""The forms in which tools and people state versions, as one table.

A label's words may be parted by any space, and few patterns need a line to themselves, since pastes
come wrapped and joined. Earlier rows go first, and no stretch of text is read twice.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from harness.dumps.claims import SPEECH_PACKAGES, VERSION, Trust, canonical, usual_name

Pairs = Iterable[tuple[str, str]]
_V = rf"v?({VERSION})"
_START = r"(?<![\w./\\+-])"
_NAME = r"([A-Za-z0-9][\w.-]{0,80})"
_KNOWN = "|".join(name.replace("-", "[-_ ]") for name in sorted(SPEECH_PACKAGES, key=len, reverse=True))
_KNOWN = rf"({_KNOWN}|pytorch|python|cuda|(?:nvidia|cuda)-[a-z][a-z0-9-]+)"
_GPU = r"((?:NVIDIA|Tesla|GeForce|Quadro|TITAN|GRID|[AH]\d00)[\w -]{0,50}?)"
_NEXT_LABEL = r"(?=\s+(?:GPU\s+\d+:|Nvidia\s+driver|MIG\b))"
_GPU_END = rf"(?:{_NEXT_LABEL}|(?= *(?:[\n(,|'\"]|$)| {{2}}))"
# After these, a version is wished for or told of, and not what is installed.
_NOT_INSTALLED = re.compile(
    r"\b(?:(?:install|requires?|from|Collecting)(?:\s+(?:-\S+|\S+[=<>]\S+))*|needs|in|to|since|before|after|until|than"
    r"|try|build)\s+[\"']?$",
    re.I,
)


@dataclass(frozen=True)
class Pattern:
    source: str
    trust: Trust
    regex: re.Pattern[str]
    read: Callable[[re.Match[str]], Pairs]


def _row(source: str, regex: str, read: Callable[[re.Match[str]], Pairs], trust: Trust = Trust.PRINTED) -> Pattern:
    return Pattern(source, trust, re.compile(regex, re.I | re.M), read)


def _labels(source: str, labels: dict[str, str], value: str = _V, trust: Trust = Trust.PRINTED) -> Iterator[Pattern]:
    for label, name in labels.items():
        regex = label.replace(" ", r"\s+") + r"""["']?\s*:\s*["']?""" + value
        yield _row(source, regex, _named(name), trust)


def _named(*names: str) -> Callable[[re.Match[str]], Pairs]:
    return lambda found: [(name, value) for name, value in zip(names, found.groups(), strict=True) if value]


def _package(found: re.Match[str]) -> Pairs:
    return [(canonical(found[1]), found[2])]


def _as_people_write(found: re.Match[str]) -> Pairs:
    return [(usual_name(found[1]), re.sub(r"\+cuda[\d.]+$", "", found[2]))] + [
        ("cuda", cuda) for cuda in re.findall(r"\+cuda([\d.]+)$", found[2])
    ]


def _unless_wished(read: Callable[[re.Match[str]], Pairs]) -> Callable[[re.Match[str]], Pairs]:
    def unless(found: re.Match[str]) -> Pairs:
        before = found.string[max(0, found.start() - 120) : found.start()].rpartition("\n")[2]
        return [] if _NOT_INSTALLED.search(before) else read(found)

    return unless


def _from_url(found: re.Match[str]) -> Iterator[tuple[str, str]]:
    """Only the version is taken from it. The URL itself goes no further."""
    name, file = canonical(found[1]), unquote(found[2]).rpartition("/")[2]
    wheel = re.match(rf"[\w.-]+?-({VERSION})(?:-(?:cp3(\d+)-)?|\.tar|\.zip)", file)
    yield (name, wheel[1]) if wheel else (name, "")
    if wheel and wheel[2] and "abi3" not in file:
        yield "python", f"3.{wheel[2]}"


def _conda(found: re.Match[str]) -> Iterator[tuple[str, str]]:
    name = usual_name(found[1])
    yield name, found[2]
    if name == "torch" and (build := re.search(r"cuda(\d\d)\.?(\d)|cpu", found[3])):
        yield "cuda", f"{build[1]}.{build[2]}" if build[1] else "cpu"


def _each_installed(found: re.Match[str]) -> Pairs:
    return [(canonical(name), version) for name, version in re.findall(rf"(\S+?)-({VERSION})(?!\S)", found[1])]


def _architectures(found: re.Match[str]) -> Pairs:
    codes = dict.fromkeys(re.findall(r"code=\[?((?:sm|compute)_\d+)", found[0]))
    return [("k2-architectures", " ".join(codes))] if codes else []


_K2_BUILD = {
    "Cuda used to build k2": "k2-cuda",
    "Python version used to build k2": "k2-python",
    "PyTorch version used to build k2": "k2-torch",
}
_NUMBA = {"Numba Version": "numba", "llvmlite Version": "llvmlite", "NumPy Version": "numpy"}
_ICEFALL = {f"{name}-version": name for name in ("torch", "k2", "lhotse")}
_CONDA_BUILD = r"(pypi_0|[\w.]{0,60}_(?:\d+|cpython|cp\d+\w*)\b|h[0-9a-f]{7}\w*)"

PATTERNS = [
    *_labels("k2.version", {**_K2_BUILD, r"\bk2 version": "k2"}),
    *_labels("k2.version", {"PyTorch is using Cuda": "cuda"}, trust=Trust.BUILD_TIME),
    _row("k2.version", r"CMAKE_CUDA_FLAGS:[^:]{0,8000}(?=CMAKE_CXX)", _architectures),
    *(
        _row(
            "k2's error",
            rf"k2\s+was\s+built\s+using\s+{label}\s+{_V}\s+But\s+you\s+are\s+using\s+{label}\s+{_V}",
            _named(f"k2-{name}", name),
        )
        for label, name in (("PyTorch", "torch"), ("CUDA", "cuda"))
    ),
    *_labels("icefall's log", {"torch-cuda-version": "cuda", **_ICEFALL}),
    # icefall keeps three characters, so that 3.10 to 3.19 all read 3.1.
    *_labels("icefall's log", {"python-version": "python"}, r"(3\.1(?![\d.])|3\.\d+(?:\.\d+)?)"),
    *_labels("collect_env", {"PyTorch version": "torch", "CUDA used to build PyTorch": "cuda"}),
    *_labels("collect_env", {"CUDA runtime version(?=:)": "nvcc", "Nvidia driver version": "driver"}),
    *_labels("collect_env", {"Python version(?=:)": "python"}),
    *_labels("collect_env", {r"\bGPU \d+": "gpu"}, _GPU.replace("w -", r"w\s-") + _NEXT_LABEL),
    *_labels("collect_env", {r"\bGPU \d+": "gpu", "GPU models and configuration": "gpu"}, _GPU + _GPU_END),
    *_labels("collect_env", {"Python platform": "system"}, r"(Linux|Windows|macOS|Darwin)"),
    *_labels("numba -s", {**_NUMBA, "Python Version": "python", "Compute Capability": "capability"}),
    *_labels("numba -s", {"CUDA Driver Version": "driver-cuda", "CUDA Runtime Version": "nvcc"}),
    _row("numba -s", r"\bid\s+\d+\s+b'([^'\n]{1,80})'", _named("gpu")),
    _row("numba -s", r"MSC\s+v\.\d+", lambda _: [("system", "Windows")]),
    _row(
        "nvidia-smi",
        rf"(?:NVIDIA-SMI\s+\S+\s+)?Driver\s+Version\s*:\s*{_V}(?:\s+CUDA\s+Version\s*:\s*{_V})?",
        _named("driver", "driver-cuda"),
    ),
    _row("nvidia-smi", rf"\|\s+\d+\s+{_GPU}(?:\.\.\.)?\s+(?:On|Off|WDDM|TCC)\s+\|", _named("gpu")),
    _row("lspci", r"NVIDIA\s+Corporation\s+\w+\s+\[([^]\n]{1,60})\]", _named("gpu")),
    _row("nvcc", rf"compilation\s+tools,\s+release\s+{_V}", _named("nvcc")),
    _row("Python's banner", r"Python\s+(\d\.\d+\.\d+)\S*\s+[(|]", _named("python")),
    _row("pip freeze", rf"{_START}{_NAME}\s+@\s+(\w[\w+]*:\S+)", _from_url),
    _row("conda list", rf"{_START}{_NAME}={_V}={_CONDA_BUILD}", _conda),
    _row("pip freeze", rf"{_START}{_NAME}(?:\[[\w,-]+\])? ?===? ?{_V}(?![\w*]|\.[\w*])", _unless_wished(_package)),
    _row("conda list", rf"{_START}{_NAME} +{_V} +{_CONDA_BUILD}", _conda),
    _row("pip show", rf"\bName:\s+{_NAME}\s+Version:\s+{_V}", _package),
    _row("pip list", rf""""name":\s*"{_NAME}",\s*"version":\s*"{_V}\"""", _package),
    _row("a lock", rf"""^name = "{_NAME}"\s+version = "{_V}\"""", _package),
    _row("pip install", rf"Successfully\s+installed((?:\s+\S+-{VERSION})+)", _each_installed),
    _row("pip list", rf"^ *{_KNOWN} +{_V}(?: +[/A-Z]\S+)? *$", _as_people_write, Trust.LISTED),
    _row("pip list", rf"^ *{_NAME} {{2,}}{_V}(?: +[/A-Z]\S+)? *$", _package, Trust.LISTED),
    _row(
        "a list",
        rf"""{_START}{_KNOWN}(?:[ ._-]_*version_*)?["']? *[:|=,] *["']?{_V}""",
        _unless_wished(_as_people_write),
        Trust.LISTED,
    ),
    _row("a list", rf"""\bgpu(?: model| type)?s?["']? *[:|=] *["']?{_GPU}{_GPU_END}""", _named("gpu"), Trust.LISTED),
    _row("a path", r"[/\\]python ?(3)\.?(\d\d?)(?=[/\\])", lambda found: [("python", f"3.{found[2]}")], Trust.IMPLIED),
    _row("a path", rf"[/\\]k2-({VERSION})(?=-py|-cp|\.dist)", _named("k2-build"), Trust.IMPLIED),
    _row(
        "a sentence",
        rf"{_START}{_KNOWN}(?:\s+version)?(?: is)?[ =-]{{0,3}}{_V}(?![\w/*]|\.[\dx]|\s+(?:or|and)\s+(?:[lnogh]|above))",
        _unless_wished(_as_people_write),
        Trust.TYPED,
    ),
]
