"""Lists the forms in which tools and people state versions, as one table.

A label's words may be parted by any space, and few patterns need a line to themselves, since pastes
come wrapped and joined. Earlier rows go first, and no stretch of text is read twice.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.stacks.pastes import readers
from harness.stacks.pastes.claims import VERSION, Trust
from harness.stacks.pastes.names import FAMILIAR
from harness.stacks.pastes.paste import CHINESE
from harness.stacks.pastes.readers import ANSWER, ASKED, Reader, named, stating, unless_requested

_V = rf"v?({VERSION})"
_START = r"(?<![\w./\\+-])"
_NAME = r"([A-Za-z0-9][\w.-]{0,80})"
_KNOWN = "|".join(name.replace("-", "[-_. ]") for name in sorted(FAMILIAR, key=len, reverse=True))
_KNOWN = rf"({_KNOWN}|pytorch|python|cuda|nemo|pyannote|(?:nvidia|cuda)-[a-z][a-z0-9-]+)"
_DATED = "espnet|openai[-_]whisper"
"""Their versions are one number."""
_HEADING = rf"({_KNOWN[1:-1]}|gpu)(?:/cudnn)?(?: version| model)?"
_MODEL = r"[RG]TX|G?[BH][12]00|A\d{2,4}|[VP]100|(?:T4|L40?S?|P40?|K80|H[28]00?|[2-5]0[5-9]0)\b"
_GPU = rf"(?:\d+ ?[x*\u00d7] ?)?((?:NVIDIA|Tesla|GeForce|Quadro|TITAN|GRID|{_MODEL})[\w -]{{0,50}}?)"
_DRIVER = r"([3-9]\d\d\.\d+(?:\.\d+)?)"
_CARD = r"[RG]TX ?A?\d{4}(?: ?Ti)?|G?[BH][12]00|A100|A800|V100|P100|Tesla T4|L40S?"
_NEXT_LABEL = r"(?=\s+(?:GPU\s+\d+:|Nvidia\s+driver|MIG\b))"
_NEXT_ITEM = r" +(?:- |(?:CUDA|cuDNN|OS|CPU|Driver|Python|(?:Py)?Torch)\b)"
_GPU_END = rf"(?:{_NEXT_LABEL}|(?= *(?:[\n(,;*|'\"]|\.(?!\d)|$)| {{2}}|{_NEXT_ITEM}))"
_A_BOUND = r"\s+(?:or|and)\s+(?:later|newer|older|earlier|greater|higher|lower|less|above|below|over|up|onwards?)\b"


@dataclass(frozen=True)
class VersionPattern:
    source: str
    trust: Trust
    regex: re.Pattern[str]
    read: Reader


def _row(source: str, regex: str, read: Reader, trust: Trust = Trust.PRINTED) -> VersionPattern:
    return VersionPattern(source, trust, re.compile(regex, re.I | re.M), read)


def _labels(
    source: str, labels: dict[str, str], value: str = _V, trust: Trust = Trust.PRINTED
) -> Iterator[VersionPattern]:
    for label, name in labels.items():
        # Not the end of a longer name, as in IPython. Looking back after the first letter is several times faster.
        regex = label[0] + r"(?<![^\W_].)(?<!\w-.)" + label[1:].replace(" ", r"\s+") + r"""["']?\s*:\s*["']?""" + value
        yield _row(source, regex, named(name), trust)


_K2_BUILD = {
    "Cuda used to build k2": "k2-cuda",
    "Python version used to build k2": "k2-python",
    "PyTorch version used to build k2": "k2-torch",
}
_NUMBA = {"Numba Version": "numba", "llvmlite Version": "llvmlite", "NumPy Version": "numpy"}
_ICEFALL = {f"{name}-version": name for name in ("torch", "k2", "lhotse")}
_CONDA_BUILD = (
    r"((?:py|cpu|cu|np)[\w.]{0,20}_(?:py|cpu|cu|torch)[\w.]{0,40}|[\w.]{0,60}_(?:\d+|cpython|cp\d+\w*)\b"
    r"|h[0-9a-f]{7}\w*|py\d{2,3}\b)"
)
_IN_A_FOLDER = r"(?:(?!Requirement|Collecting)[^()]|\((?:from|x86)[^()]{0,400}\)){1,400}"
_SESSION = (
    rf"(?<!, )(?<!,)(?P<asked>{ASKED}(?:[\s,;()]{{1,9}}(?:print\()?{ASKED}){{0,9}})[)\"';]{{0,3}}\s+(?:Out\[\d+\]:\s+)?"
    rf"(?P<answers>\(?[\"']?{ANSWER}(?:[\s,\"']{{1,5}}{ANSWER}){{0,9}})"
)
_ROW = r"\n[^\n|]*\|[^\n]*"
# A header that holds a version is the first row of a list.
_HEADER = (
    rf"^(?=[^\n|]{{0,80}}\|)(?![^\n]*\d\.\d)(?=(?:[^\n|]{{0,80}}\|){{0,20}} *{_HEADING} *(?:\||$))[^\n]+\n"
    r"[ :|]*-[ :|-]*"
)
_PIN = rf"{_NAME}(?:\[[\w,-]+\])? ?===? ?{_V}(?![\w*+]|\.[\w*])"
_AFTER_A_WORD = rf"(?:(?<=[a-z]{{2}} )(?<!cpu )|(?<=[a-z]{{2}}  )|(?<={CHINESE} ))"
_NO_PIN_FOLLOWS = r"(?![\s,]+[\w.-]{1,80} ?[=@])"

PATTERNS = [
    # The Python that conda itself runs on.
    _row("conda", rf"conda\s+python\s+version\s*:\s*{_V}|python\s+version\s+:\s+[\d.]+final", stating()),
    _row("k2.version", r"\bWith\s+CUDA\s*:\s*False", stating(("k2-cuda", "cpu"))),
    _row("k2.version", r"PyTorch\s+is\s+using\s+Cuda\s*:\s*None", stating(("cuda", "cpu")), Trust.BUILD_TIME),
    _row("icefall's log", r"""k2-with-cuda["']?\s*:\s*False""", stating(("k2-cuda", "cpu"))),
    _row("collect_env", r"CUDA\s+used\s+to\s+build\s+PyTorch\s*:\s*None", stating(("cuda", "cpu"))),
    *_labels("k2.version", {**_K2_BUILD, "k2 version": "k2"}),
    *_labels("k2.version", {"PyTorch is using Cuda": "cuda"}, trust=Trust.BUILD_TIME),
    _row("k2.version", r"CMAKE_CUDA_FLAGS:[^:]{0,8000}(?=CMAKE_CXX)", readers.architectures),
    *(
        _row(
            "k2's error",
            rf"k2\s+was\s+built\s+using\s+{label}\s+{_V}\s+But\s+you\s+are\s+using\s+{label}\s+{_V}",
            named(f"k2-{name}", name),
        )
        for label, name in (("PyTorch", "torch"), ("CUDA", "cuda"))
    ),
    _row("TorchCodec's error", rf"The\s+PyTorch\s+version\s+\({_V}\)", named("torch")),
    _row("Numba's error", rf"or\s+(?:less|greater)\.\s+Got\s+NumPy\s+{_V}", named("numpy"), Trust.IMPLIED),
    _row("NumPy's error", rf"cannot\s+be\s+run\s+in\s+NumPy\s+{_V}", named("numpy")),
    _row("pip's conflict", rf"but\s+you(?:'ll)?\s+have\s+{_NAME}\s+{_V}", readers.package, Trust.TYPED),
    _row("ESPnet's check", rf"\[x\]\s+torch\s+cuda={_V}", named("cuda")),
    _row("ESPnet's check", rf"\[x\]\s+{_NAME}={_V}", readers.package),
    *_labels("icefall's log", {"torch-cuda-version": "cuda", **_ICEFALL}),
    # icefall keeps three characters, so that 3.10 to 3.19 all read 3.1.
    *_labels("icefall's log", {"python-version": "python"}, r"(3\.1(?![\d.])|3\.\d+(?:\.\d+)?)"),
    *_labels("collect_env", {"PyTorch version": "torch", "CUDA used to build PyTorch": "cuda"}),
    *_labels("collect_env", {"CUDA runtime version(?=:)": "nvcc", "Nvidia driver version": "driver"}),
    *_labels("collect_env", {"Python version(?=:)": "python"}),
    *_labels("collect_env", {r"GPU \d+": "gpu"}, _GPU.replace("w -", r"w\s-") + _NEXT_LABEL),
    *_labels("collect_env", {r"GPU \d+": "gpu", "GPU models and configuration": "gpu"}, _GPU + _GPU_END),
    *_labels("collect_env", {"Python platform": "system"}, r"(Linux|Windows|macOS|Darwin)"),
    *_labels("numba -s", {**_NUMBA, "Python Version": "python", "Compute Capability": "capability"}),
    *_labels("numba -s", {"CUDA Driver Version": "driver-cuda", "CUDA Runtime Version": "nvcc"}),
    _row("numba -s", r"\bid\s+\d+\s+b'([^'\n]{1,80})'", named("gpu")),
    _row("numba -s", r"MSC\s+v\.\d+", stating(("system", "Windows"))),
    _row(
        "nvidia-smi",
        rf"(?:NVIDIA-SMI\s+\S+\s+)?Driver\s+Version\s*:\s*{_V}(?:\s+CUDA\s+Version\s*:\s*{_V})?",
        named("driver", "driver-cuda"),
    ),
    _row("nvidia-smi", rf"\|\s+\d+\s+{_GPU}(?:\.\.\.)?\s+(?:On|Off|WDDM|TCC)\s+\|", named("gpu")),
    _row("lspci", r"NVIDIA\s+Corporation\s+\w+\s+\[([^]\n]{1,60})\]", named("gpu")),
    _row("nvcc", rf"compilation\s+tools,\s+release\s+{_V}", named("nvcc")),
    _row("Python's banner", r"(?<![\w-])Python\s+(\d\.\d+\.\d+)\S*\s+[(|]", named("python")),
    _row("a Python session", _SESSION, readers.session),
    _row("a Python session", rf"""get_device_name\(\d?\)\)?\s+["']?{_GPU}{_GPU_END}""", named("gpu")),
    _row(
        "pip install",
        rf"already\s+satisfied[^:]{{0,30}}:\s+{_NAME}(?:[^\w\s.-]\S{{0,200}})?(?=\s+in\s{_IN_A_FOLDER}\({_V}\))",
        readers.package,
    ),
    _row("a table of tries", rf"{_HEADER}(?:{_ROW}){{2,}}", readers.columns(_HEADING), Trust.TRIED),
    _row("a table of tries", rf"{_START}{_KNOWN}((?: *\| *v?{VERSION}){{2,20}})", readers.in_one_row, Trust.TRIED),
    _row(
        "a sentence",
        rf"{_START}{_KNOWN}( (?:from )?v?{VERSION} ?(?:to|->|\u2192) ?v?{VERSION})",
        readers.in_one_row,
        Trust.TYPED,
    ),
    _row("a table", _HEADER + _ROW, readers.columns(_HEADING), Trust.LISTED),
    _row("pip freeze", rf"{_START}{_NAME}\s+@\s+(\w[\w+]*:\S+)", readers.from_url),
    _row("conda list", rf"{_START}{_NAME}={_V}=([\w.]+)", readers.conda),
    _row("a sentence", _AFTER_A_WORD + _PIN + _NO_PIN_FOLLOWS, unless_requested(readers.package), Trust.TYPED),
    _row("pip freeze", _START + _PIN, unless_requested(readers.package)),
    _row("pip freeze", rf"{_START}({_DATED})(?: ?== ?| +)(20\d{{4,6}})(?![\w.])", unless_requested(readers.package)),
    _row("conda list", rf"{_START}{_NAME} +{_V} +{_CONDA_BUILD}", readers.conda),
    _row("conda list", rf"{_START}{_KNOWN} +{_V}( 0| {{2,}}\d{{1,4}})(?!\S)", readers.conda),
    _row("pip show", rf"\bName:\s+{_NAME}\s+Version:\s+{_V}", readers.package),
    _row("pip list", rf""""name":\s*"{_NAME}",\s*"version":\s*"{_V}\"""", readers.package),
    _row("a lock", rf"""^name = "{_NAME}"\s+version = "{_V}\"""", readers.package),
    _row("pip install", rf"Successfully\s+installed((?:\s+\S{{1,80}}-{VERSION})+)", readers.each_installed),
    _row("pip list", rf"^ *{_KNOWN} +{_V}(?: +[/A-Z]\S+)? *$", readers.as_people_write, Trust.LISTED),
    _row("pip list", rf"^ *{_NAME} {{2,}}{_V}(?: +[/A-Z]\S+)? *$", readers.package, Trust.LISTED),
    _row(
        "a list",
        rf"{_START}{_KNOWN}(?: ?/ ?cudnn)?(?:[ ._-]_*versions?_*)?(?: *[(\[]e\.?g[^\n)\]]{{0,60}}[)\]])?"
        rf"""["']? *[:|=,] *["']?{_V}""",
        unless_requested(readers.as_people_write),
        Trust.LISTED,
    ),
    _row(
        "a list",
        rf"""\bgpu(?: model| type| name)?s?["']? *[:|=][\s\[]*["']?{_GPU}{_GPU_END}""",
        named("gpu"),
        Trust.LISTED,
    ),
    _row(
        "a list", rf"""{_START}driver(?: version| nvidia)?["']? *[:|=] *["']?{_DRIVER}""", named("driver"), Trust.LISTED
    ),
    _row("a path", r"[/\\]python ?(3)\.?(\d\d?)(?=[/\\])", lambda found: [("python", f"3.{found[2]}")], Trust.IMPLIED),
    _row("pip's conflict", rf"{_START}{_NAME} {_V}(?= (?:requires|has requirement) )", readers.package, Trust.TYPED),
    _row("a path", rf"[/\\]k2-({VERSION})(?=-py|-cp|\.dist)", named("k2-build"), Trust.IMPLIED),
    _row(
        "a sentence",
        rf"{_START}{_KNOWN}(?:\s+version)?(?: is| 的?版本[是为]?:?)?[ =-]{{0,3}}"
        rf"(?<!\d){_V}(?![\w/*+]|\.[\dx]|{_A_BOUND})",
        unless_requested(readers.as_people_write),
        Trust.TYPED,
    ),
    _row(
        "a sentence",
        rf"\b(?:on|with|using)\s+(?:an?\s+|my\s+)?((?:NVIDIA\s+)?(?:{_CARD}))\b",
        named("gpu"),
        Trust.TYPED,
    ),
    _row("a sentence", rf"\bdriver\s+(?:version\s+)?{_DRIVER}", unless_requested(named("driver")), Trust.TYPED),
]
