"""Compiles the null GPU's runtime for the torch at hand, and puts it in place of NVIDIA's libraries."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NoReturn

FOLDER = Path(__file__).parent.parent
DRIVER = ctypes.CDLL(str(FOLDER / "libcuda.so.1"))
_ENTRY_POINT = re.compile(r"(__cuda|cuda|cublas|cudnn)[A-Z]\w+")
# These need no GPU, and torch checks what they answer.
_LEFT_REAL = re.compile(r"(cudnn|cublas|cublasLt)Get(Version|CudartVersion|Property|ErrorString)")
_WITH_A_PRIVATE_RUNTIME = ("lib/libc10_cuda.so", "lib/libtorch_python.so")


def refuse(what: str) -> NoReturn:
    """Raise, and tell the harness that the case did not run."""
    DRIVER.null_gpu_refuse(what.encode())
    raise RuntimeError(f"the stand-in GPU cannot compute {what}")


def load_runtime(torch_folder: str) -> ctypes.CDLL | None:
    """Load the runtime ahead of torch's own. Return None for a torch that does not use NVIDIA's wheels."""
    torch = Path(torch_folder)
    header = next(torch.parent.glob("nvidia/*/include/cuda_runtime_api.h"), None)
    if header is None or not (torch / "lib/libc10_cuda.so").exists():
        return None
    identity = f"{torch} {(torch / 'version.py').read_text()}"
    library = FOLDER / f"runtime-{hashlib.sha256(identity.encode()).hexdigest()[:12]}.so"
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            _compile(torch, header, library)
    # torch would compile kernels for the null GPU into the user's own cache, and cuDNN's graph API has no stand-in.
    os.environ.update(USE_PYTORCH_KERNEL_CACHE="0", TORCH_CUDNN_V8_API_DISABLED="1")
    return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def redirect_private_runtimes(torch_folder: str, runtime: ctypes.CDLL) -> None:
    """Point the copies of CUDA's runtime that torch 1.13 links in at ours, in this process's memory only."""
    mappings = Path("/proc/self/maps").read_text().splitlines()
    for library, offsets in json.loads(Path(runtime._name).with_suffix(".json").read_text()).items():
        path = os.path.realpath(os.path.join(torch_folder, library))
        base = min(int(line.partition("-")[0], 16) for line in mappings if line.endswith(path))
        for name, offset in offsets.items():
            runtime.null_gpu_redirect(ctypes.c_void_p(base + offset), getattr(runtime, name))


def runtime_version(header: Path) -> int:
    """Read a number such as 11070, for CUDA 11.7."""
    return int(re.search(r"#define\s+CUDART_VERSION\s+(\d+)", header.read_text())[1])


def _symbols(library: object, *options: str) -> dict[str, int]:
    """List the CUDA entry points that ``nm`` finds in a library, with their offsets."""
    listing = subprocess.run(["nm", "-P", *options, str(library)], capture_output=True, text=True, check=True).stdout
    rows = [line.split() for line in listing.splitlines() if line.startswith(("cu", "__cuda"))]
    found = {row[0].partition("@")[0]: int(row[2], 16) if len(row) > 2 else 0 for row in rows}
    return {name: offset for name, offset in found.items() if _ENTRY_POINT.fullmatch(name)}


def _stub(name: str) -> str:
    """Write a function that only succeeds. It is weak, so that one in runtime.c takes its place."""
    if name.startswith("__cuda") or "Create" not in name:
        is_work = name.startswith(("cublas", "cudnn"))
        return f"WEAK int {name}(void) {{ return {'null_gpu_library_call()' if is_work else 'SUCCESS'}; }}"
    return f"WEAK int {name}(void **handle) {{ *handle = calloc(256, 1); return SUCCESS; }}"


def _compile(torch: Path, header: Path, library: Path) -> None:
    private = {name: _symbols(torch / name, "--defined-only") for name in _WITH_A_PRIVATE_RUNTIME}
    library.with_suffix(".json").write_text(json.dumps(private))
    names = {name for offsets in private.values() for name in offsets}
    for user in torch.glob("lib/lib*.so"):
        names.update(_symbols(user, "--dynamic", "--undefined-only"))
    lines = ["#include <stdlib.h>", '#include "null_gpu.h"', "#define WEAK __attribute__((weak))"]
    lines += [_stub(name) for name in sorted(names) if not _LEFT_REAL.fullmatch(name)]
    stubs, unfinished = library.with_suffix(".c"), library.with_suffix(".part")
    stubs.write_text("\n".join(lines) + "\n")
    options = [
        "-shared",
        "-fPIC",
        f"-DRUNTIME_VERSION={runtime_version(header)}",
        "-I",
        FOLDER / "c",
        "-I",
        header.parent,
    ]
    sources = [FOLDER / "c/runtime.c", stubs, FOLDER / "libcuda.so.1"]
    subprocess.run(["cc", *options, *sources, "-o", unfinished], check=True)
    unfinished.replace(library)
