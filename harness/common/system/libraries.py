"""Finds which BLAS, FFmpeg, libsndfile, cuDNN and glibc this process has loaded, whatever any metadata says."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
from pathlib import Path
from typing import Any, Callable


def _text(function: Any) -> str:
    function.restype = ctypes.c_char_p
    return function().decode()


def _openblas(library: ctypes.CDLL) -> str:
    # NumPy's and SciPy's wheels rename the symbols of their copies.
    names = (f"{prefix}openblas_get_config{suffix}" for prefix in ("", "scipy_") for suffix in ("", "64_"))
    function = next(getattr(library, name) for name in names if hasattr(library, name))
    return " ".join(_text(function).split()[:2])


def _mkl(library: ctypes.CDLL) -> str:
    text = ctypes.create_string_buffer(256)
    library.mkl_serv_get_version_string(text, len(text))
    return "MKL " + re.findall(r"Version ([\d.]+)", text.value.decode())[0]


def _cudnn(library: ctypes.CDLL) -> str:
    major, minor, patch = (ctypes.c_int() for _ in range(3))
    for index, part in enumerate((major, minor, patch)):
        library.cudnnGetProperty(index, ctypes.byref(part))
    return f"{major.value}.{minor.value}.{patch.value}"


_FILES: list[tuple[str, str, Callable[[ctypes.CDLL], str] | None]] = [
    ("blas", r"lib(scipy_)?openblas", _openblas),
    ("blas", r"libmkl_core\.", _mkl),
    ("blas", r"libmkl_rt\.|lib(blas|blis|flexiblas|[st]?atlas|nvpl_blas\w*)[.-]", None),
    ("ffmpeg", r"libavutil[.-]", lambda library: _text(library.av_version_info)),
    ("libsndfile", r"libsndfile", lambda library: _text(library.sf_version_string).partition("-")[2]),
    ("cudnn", r"libcudnn[.-]", _cudnn),
    ("glibc", r"libc(\.so|-[\d.]+\.so)", lambda library: _text(library.gnu_get_libc_version)),
]
"""Each kind of library, the beginning of its file's name, and how to ask it for its version."""


def mapped_libraries() -> list[str]:
    """List the paths of this process's shared libraries. Only Linux tells them."""
    with contextlib.suppress(OSError):
        maps = Path("/proc/self/maps").read_text("utf-8", "replace")
        return sorted(set(re.findall(r"/.*\.so[.\d]*$", maps, re.M)))
    return []


def loaded_libraries() -> dict[str, str]:
    """Describe each kind that is loaded by its version and its file. A process may hold several copies of one."""
    found: dict[str, list[str]] = {}
    for path in mapped_libraries():
        name = os.path.basename(path)
        for kind, pattern, ask in _FILES:
            if re.match(pattern, name):
                description = name
                with contextlib.suppress(AttributeError, LookupError, OSError, StopIteration):
                    if ask:
                        description = f"{ask(ctypes.CDLL(path, os.RTLD_NOLOAD))} ({name})"
                found.setdefault(kind, []).append(description)
    with contextlib.suppress(AttributeError, LookupError):  # torch's wheels have MKL inside their own library
        built_with = sys.modules["torch"].__config__.show()
        if not any("libmkl" in description for description in found.get("blas", ())):
            version = re.findall(r"Math Kernel Library Version ([\d.]+)", built_with)[0]
            found.setdefault("blas", []).append(f"MKL {version} (in torch)")
    return {kind: ", ".join(descriptions) for kind, descriptions in found.items()}
