"""Building a spec's stack with uv, or reusing the one with the same lock."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from harness.errors import NotRun
from harness.stacks.cache import cached, digest
from harness.stacks.lock import Lock, resolve
from harness.stacks.pythons import Python, find_python
from harness.stacks.spec import Spec
from harness.stacks.stack import Stack
from harness.stacks.torch_builds import backend_options
from harness.stacks.uv import requirements_file, source_options, uv

# Each of these would put something into a stack that its lock does not show.
_DROPPED = (
    "PYTHON*",
    "NUMBA_*",
    "NUMBAPRO_*",
    "ATEN_CPU_CAPABILITY",
    "LD_PRELOAD",
    "CUDA_HOME",
    "CUDA_PATH",
    "CONDA_PREFIX",
)
_HARMLESS = ("PYTHONHASHSEED", "PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8")


def build(spec: Spec, say: Callable[[str], None]) -> Stack:
    if sys.platform != "linux":
        raise NotRun("stacks are built on Linux only; pass an existing Python as the stack")
    say("resolving")
    python = find_python(spec.python)
    lock = resolve(spec, python)
    if lock.stale:
        say("the index cannot be reached: using the last lock")
    return build_lock(spec, python, lock, say)


def build_lock(spec: Spec, python: Python, lock: Lock, say: Callable[[str], None], kind: str = "stacks") -> Stack:
    """``kind`` is its folder in the cache."""

    def install(folder: Path) -> None:
        say(f"installing {len(lock.pins)} packages")
        _install(folder, python, lock, spec)

    folder = cached(kind, stack_key(python, lock), install)
    return Stack(folder / "bin" / "python", isolated(os.environ, spec.keep_env, folder), lock.pins, spec.cuda)


def stack_key(python: Python, lock: Lock) -> str:
    return digest(python.path, python.version, [(pin.name, pin.version, pin.content) for pin in lock.pins])


def _install(folder: Path, python: Python, lock: Lock, spec: Spec) -> None:
    uv("venv", "--no-project", "--allow-existing", "--python", python.path, folder)
    requirements = requirements_file(folder, [pin.requirement for pin in lock.pins])
    options = source_options(spec.find_links, backend_options(lock.torch_backend))
    # uv would take a checkout whose setup files are unchanged from its cache.
    options += [
        f"--refresh-package={pin.name}" for pin in lock.pins if pin.content and not str(pin.url).endswith(".whl")
    ]
    uv("pip", "install", "--no-deps", "--python", folder / "bin" / "python", "--requirements", requirements, *options)


def isolated(inherited: Mapping[str, str], keep: tuple[str, ...], prefix: Path) -> dict[str, str]:
    def is_kept(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in (*keep, *_HARMLESS))

    variables = {
        name: value
        for name, value in inherited.items()
        if is_kept(name) or not any(fnmatchcase(name, pattern) for pattern in _DROPPED)
    }
    if not is_kept("LD_LIBRARY_PATH"):
        folders = variables.pop("LD_LIBRARY_PATH", "").split(os.pathsep)
        if drivers := [folder for folder in folders if folder and os.path.exists(Path(folder, "libcuda.so.1"))]:
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(drivers)
    path = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path(inherited)])
    return {**variables, "PATH": path, "VIRTUAL_ENV": str(prefix)}
