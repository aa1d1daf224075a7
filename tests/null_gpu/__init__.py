"""A null GPU, on which a CUDA build of torch runs its real host code while the CPU computes the values.

It is a stand-in, and never evidence about a GPU. docs/development/null-gpu.md says what it shows and what it does not.
"""

from __future__ import annotations

import functools
import os
import platform
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Literal

import pytest

from harness.stacks.cache import cached, digest

STACK = os.environ.get("NULL_GPU_STACK", "torch1.13-k2")
"""The stack that the tests run on it. Its torch must be a CUDA build that uses NVIDIA's wheels."""
State = Literal["free", "crowded", "full", "busy", "exclusive"]
_HERE = Path(__file__).parent


def null_gpu(count: int = 1, *, capability: str = "8.0", state: State = "free") -> dict[str, str]:
    """Return the environment variables that give a process, and all that it starts, a new node of null GPUs.

    A ``full`` GPU has no memory for a context, and a ``crowded`` one none for cuBLAS.
    An ``exclusive`` one takes one process at a time, and a ``busy`` one
    is in exclusive mode and held by someone else.
    """
    folder = _built()
    return {
        "LD_PRELOAD": str(folder / "libcuda.so.1"),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])),
        "NULL_GPU_COUNT": str(count),
        "NULL_GPU_CAPABILITY": capability,
        "NULL_GPU_STATE": state,
        "NULL_GPU_NODE": uuid.uuid4().hex[:12],
    }


@functools.cache
def _built() -> Path:
    """Compile the driver. The runtime depends on a stack's headers, so each stack compiles its own later."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or not (
        shutil.which("cc") and shutil.which("nm")
    ):
        pytest.skip("the null GPU needs Linux on x86-64, cc and nm")

    def build(folder: Path) -> None:
        shutil.copytree(_HERE / "c", folder / "c")
        # By this name, `locate` knows that these files are not the user's.
        shutil.copytree(_HERE / "python", folder / "site-packages")
        options = ["-shared", "-fPIC", "-Wall", "-Wl,-soname,libcuda.so.1", f'-DSITE_PACKAGES="{folder}/site-packages"']
        subprocess.run(["cc", *options, "c/driver.c", "-o", "libcuda.so.1"], cwd=folder, check=True)
        (folder / "libcuda.so").symlink_to("libcuda.so.1")

    sources = sorted([*_HERE.glob("c/**/*.[ch]"), *_HERE.glob("python/*.py")])
    return cached("null-gpu", digest([path.read_text("utf-8") for path in sources]), build)
