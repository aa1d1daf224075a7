"""Reads the errors of compiled code that does not load: a missing symbol or library."""

from __future__ import annotations

import re

from harness.commands.doctor.kinds.cause import DOTTED, NAME, Cause, Site, Use, row
from harness.commands.doctor.misfits import history_of, misfits
from harness.common.packages import numbers
from harness.stacks.pastes.names import PYTHON, module_at

SYMBOL, LIBRARY = "undefined-symbol", "missing-library"
_OF_TORCH = re.compile(r"_*Z\w{0,60}?(?:3c10|2at\d|5torch|6caffe2)|_*(?:aoti_)?torch_|THP?[A-Z]")
_SYMBOL_OWNERS = {
    r"_*nvJitLink": "nvidia-nvjitlink",
    r"nccl": "nvidia-nccl",
    r"\w*cudnn": "nvidia-cudnn",
    r"\w*cublas": "nvidia-cublas",
    r"iJIT_": "mkl",
}
_NUMBERED_AS_CUDA = r"cudart|cublas(?:Lt)?|nvrtc(?:-builtins)?|nvJitLink|cupti|npp[a-z]*"
_OTHER_CUDA = r"cufft|curand|cusparse(?:Lt)?|cusolver|nccl|nvToolsExt|nvvm|nvshmem\w*|cufile"
_FILE = r"(?P<library>[\w+-]{1,60}(?:\.\d+){0,3}\.(?:so|dll|dylib)(?:\.\d+){0,3})"
_PATH = r"(?P<path>[^\s:\x22\x27]{1,400}\.(?:so|pyd|dylib|dll)(?:\.\d+){0,3})"
_REBUILD = "Install the {0} that is built for this very torch and its CUDA, or build it against this torch."


def loader_of(site: Site) -> str | None:
    """Name the package whose compiled code was being loaded."""
    # A path with a space in it is not in the match.
    installed = re.search(r"site-packages/\S{1,200}\.(?:dll|pyd)", site.ahead(300).partition("\n")[0])
    module = module_at(site["path"])
    if not module and installed:
        module = module_at(installed[0])
    if module and ("." in module or site.knows(module) or not site.caller(None)):
        return site.provider(module)
    if "libonnxruntime_providers" in site.behind(300) + site.found[0]:
        return site.provider("onnxruntime")
    if file := re.match(r"(?:lib|_)?(k2|kaldifeat|torch[a-z]+)", site["path"].rpartition("/")[2]):
        return file[1]
    frame = site.innermost
    if frame and not frame.module:
        imported = re.match(rf"(?:import|from) +({DOTTED})", frame.source)
        if imported and site.knows(imported[1]):
            return site.provider(imported[1])
    return site.package_of(frame)


def _is_for_another_torch(site: Site, package: str | None) -> bool:
    return any((misfit.package, misfit.against) == (package, "torch") for misfit in misfits(site.dump.likely))


def _for_another_torch(site: Site, package: str | None) -> Cause:
    if package == "torch":
        sentence = f"The libraries of {site.named('torch')} do not fit each other, so another torch's are being loaded."
        advice = "Take any other torch's folder out of LD_LIBRARY_PATH, or else uninstall torch and install it again."
        return Cause(SYMBOL, sentence, package, site.caller(package), advice)
    version = site.dump.settled.get("torch")
    sentence = f"{site.named_or(package, 'An extension')} was built against another torch than this {version or 'one'}."
    use = None
    if package and site.knows(package) and package.isidentifier():
        use = Use(package)
    callers = (name for name in map(site.package_of, site.frames) if name not in (package, "torch"))
    advice = _REBUILD.format(package or "release")
    return Cause(SYMBOL, sentence, package, next(callers, None), advice, use, against="torch")


def _undefined_symbol(site: Site) -> Cause:
    symbol, package = site["symbol"], loader_of(site)
    if _OF_TORCH.match(symbol):
        return _for_another_torch(site, package)
    user = "A library"
    if package and not package.startswith("nvidia"):
        user = site.named(package)
    for pattern, family in _SYMBOL_OWNERS.items():
        if re.match(pattern, symbol):
            owner = site.installed(family)
            sentence = f"{user} was built for another {owner} than the one that is loaded, which lacks {symbol[:80]}."
            advice = "Install the release that torch was built for, and look for another copy on LD_LIBRARY_PATH."
            return Cause(SYMBOL, sentence, owner, site.caller("nvidia"), advice)
    if re.match(r"_?Py[A-Z_]", symbol):
        sentence = f"{user} was built for another Python."
        return Cause(SYMBOL, sentence, package, site.caller(package), "Install it again with this Python.")
    advice = "`c++filt SYMBOL` says whose symbol it is, and `ldd FILE` which copy is loaded."
    return site.unsettled(SYMBOL, f"{user} needs {symbol[:80]}, which no loaded library has.", package, advice)


def _operator_missing(site: Site) -> Cause:
    """Read the absence of an extension's operators, which is all that is left when its library fails to load."""
    package = site["package"]
    sentence = f"The operators of {site.named(package)} are missing: its library did not load beside this torch."
    return Cause(SYMBOL, sentence, package, site.caller(package), _REBUILD.format(package), against="torch")


def _does_not_load(site: Site) -> Cause | None:
    """Read a loader's failure that does not say which library or symbol is missing, as on Windows."""
    if not (package := loader_of(site)):
        return None
    if _is_for_another_torch(site, package):
        return _for_another_torch(site, package)
    return site.unsettled(LIBRARY, f"A library of {site.named(package)} does not load.", package)


def _missing_library(site: Site) -> Cause:
    library, package = site["library"], loader_of(site)
    if "or cannot be loaded" in site.found[0]:  # CTranslate2's own words
        package = "ctranslate2"
    stem = re.sub(r"^lib|(?:64)?(?:_\d+)*\.dll$|(?:\.\d+)*\.(?:so|dylib).*", "", library)
    major = ""
    if number := re.search(r"\.so\.(\d+)|64_(\d\d?)", library):
        major = number[1] or number[2]
    if stem.startswith("cudnn"):
        return _missing_cuda(site, package, "cuDNN", major)
    if re.fullmatch(_NUMBERED_AS_CUDA, stem):
        return _missing_cuda(site, package, "CUDA", major)
    if re.fullmatch(_OTHER_CUDA, stem):  # its own number says nothing of CUDA's
        return _missing_cuda(site, package, "CUDA", "")
    user, caller = site.named_or(package, "Something"), site.caller(package)
    if re.match(r"torch|c10|shm", stem) and package != "torch":
        sentence = f"{user} needs {library}, which is torch's: this torch is another build, or was not imported first."
        return Cause(LIBRARY, sentence, package, caller, _REBUILD.format(package or "release"), against="torch")
    if stem in ("cuda", "nvcuda"):
        sentence = f"{user} needs {library}, which is NVIDIA's driver, and does not find it."
        return Cause(LIBRARY, sentence, package, caller, "Run where `nvidia-smi` works, or install a CPU build.")
    if stem.startswith(PYTHON):
        return _missing_libpython(site, package, library)
    # Only the wheels can tell whether a package ships it, or the system must.
    return Cause(LIBRARY, f"{user} needs {library}, and does not find it.", package, caller, library=library)


def _missing_libpython(site: Site, package: str | None, library: str) -> Cause:
    user, caller = site.named_or(package, "Something"), site.caller(package)
    wanted, running = tuple(map(int, re.findall(r"\d+", library)[:2])), numbers(site.dump.likely.get(PYTHON, ""))[:2]
    if wanted == running:
        sentence = f"{user} needs this Python's own shared library, {library}, and does not find it."
        advice = "If the environment's lib folder has it, put that on the library path. If not, take a shared Python."
        return Cause(LIBRARY, sentence, package, caller, advice)
    sentence = f"{user} needs {library}: it was built for another Python, or this one's library is not on the path."
    return Cause(LIBRARY, sentence, package, caller, against=PYTHON)


def _missing_cuda(site: Site, package: str | None, part: str, major: str) -> Cause:
    if _is_for_another_torch(site, package):
        return _for_another_torch(site, package)
    library, versions = site["library"], site.dump.versions
    others = []
    for name, label in (("cuda", "torch is built for"), ("nvcc", "the toolkit is")):
        found = numbers(versions.get(name, ""))
        if part == "CUDA" and major and found and found[0] != int(major):
            others.append(f"{label} {versions[name]}")
    rest = " and ".join(others) or "does not find it"
    sentence = (
        f"{site.named_or(package, 'Something')} needs {library}, which is of {f'{part} {major}'.strip()}, and {rest}."
    )
    advice = (
        f"If the file is installed, put its folder on the library path. If not, take a build of "
        f"{package or 'what needs it'} for the {part} that you have, or install the {part} that it needs beside yours."
    )
    if history := history_of(package or "", part):
        advice += f" {history}"
    if not package and part == "cuDNN":
        package = site.installed("nvidia-cudnn")
    return Cause(LIBRARY, sentence, package, site.caller(package), advice, library=library)


def _torchcodec(site: Site) -> Cause:
    """Tell TorchCodec's causes apart. It tries every FFmpeg, so that most of its errors mean nothing."""
    attempts, package = site.ahead(40_000).partition("[end of")[0], "torchcodec"
    symbols = re.findall(r"(?:undefined\s+symbol|Symbol\s+not\s+found):\s+(\w+)", attempts)
    if _is_for_another_torch(site, package) or any(map(_OF_TORCH.match, symbols)):
        return _for_another_torch(site, package)
    missing = re.findall(r"(lib[\w+-]+)[\w.]*:\s+cannot\s+open|not\s+loaded:\s+\S*(lib[\w+-]+)", attempts)
    libraries = {on_linux or on_macos for on_linux, on_macos in missing}
    sentence = f"{site.named(package)} does not load, and the text does not settle why."
    advice = "It may lack a shared FFmpeg, libpython or a CUDA library, or be for another torch."
    if others := sorted(name for name in libraries if not re.match("libav|libsw", name)):
        sentence = f"{site.named(package)} does not load, since it does not find {others[0]}."
        advice = "Install the build of torchcodec for this torch and its CUDA, or else that library."
    elif libraries and not symbols and "GLIBC" not in attempts and "CXXABI" not in attempts:
        sentence = f"{site.named(package)} does not find the shared libraries of any FFmpeg that it supports."
        # libavutil 56 is FFmpeg 4's, and each release of FFmpeg has the next.
        tried = sorted({int(number) - 52 for number in re.findall(r"libavutil\.(?:so\.)?(\d\d)\b", attempts)})
        name = f"FFmpeg {' or '.join(map(str, tried))}".strip()
        advice = f"Install the shared libraries of {name}, and put their folder on the library path."
    return Cause(LIBRARY, sentence, package, site.caller(package), advice, against="torch")


_AT_A_PATH = rf"(?<![^\s(\x22\x27]){_PATH}"
_EXTENSION = r"(?P<package>torch(?:vision|audio|codec|text))(?:_ns)?"
ROWS = [
    row(r"Could not load libtorchcodec", _torchcodec),
    row(rf"(?:{_AT_A_PATH}: )?undefined symbol: (?P<symbol>\w+)", _undefined_symbol),
    row(
        rf"dlopen\({_PATH},[^)]{{1,12}}\): [Ss]ymbol not found(?: in flat namespace|:) \(?'(?P<symbol>\w+)",
        _undefined_symbol,
    ),
    row(rf"{_AT_A_PATH}: symbol (?P<symbol>\w+),? version \S+ not defined", _undefined_symbol),
    row(rf"(?:operator |Could not run '|_OpNamespace' '){_EXTENSION}(?:::{NAME}|' object)", _operator_missing),
    row(rf"(?<![\w+.-]){_FILE}: cannot open shared object", _missing_library),
    row(rf"Library {_FILE} is not found or cannot be loaded", _missing_library),
    row(
        rf"(?:Could not (?:load library|locate)|Unable to load any of|cannot load library) \{{?'{_FILE}",
        _missing_library,
    ),
    row(rf"(?:dlopen\({_PATH},[^)]{{1,12}}\): )?Library not loaded: '(?:\S{{0,300}}/)?{_FILE}", _missing_library),
    row(rf"(?:Could not load this library:|Could not find module|Error loading) '{_PATH}", _does_not_load),
    row(r"DLL load failed|\[WinError (?:126|127|1114)\]", _does_not_load),
]
