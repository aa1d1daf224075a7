"""Builds a locked stack with rattler and uv, or reuses the one with the same lock."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.common.errors import NotRun
from harness.common.output import counted
from harness.stacks.cache import cached, digest, downloads_lock
from harness.stacks.conda import channels
from harness.stacks.conda.activation import activated, is_conda
from harness.stacks.installing.budget import make_room
from harness.stacks.installing.loader import EXECUTABLE_STACK, needs_executable_stack, with_loader_settings
from harness.stacks.installing.nvvm import compiler_for, cuda_home, with_compiler
from harness.stacks.installing.source_packages import install_from_source
from harness.stacks.pruning import remove_leftovers, size_of
from harness.stacks.resolving.lock import Lock
from harness.stacks.resolving.pythons import Python
from harness.stacks.resolving.torch_builds import backend_options
from harness.stacks.spec import Spec, names_of
from harness.stacks.stack import Stack
from harness.stacks.uv.command import redact_origins, requirements_file, source_options, uv

# Each of these would put something into a stack that its lock does not show.
_DROPPED = ("PYTHON*", "NUMBA_*", "NUMBAPRO_*", "ATEN_CPU_CAPABILITY", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
_HARMLESS = ("PYTHONHASHSEED", "PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8")


@dataclass(frozen=True)
class Locked:
    """A spec that has been resolved."""

    spec: Spec
    python: Python
    lock: Lock
    differences: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.spec.name


def build(locked: Locked, say: Callable[[str], None], kind: str = "stacks") -> Stack:
    """Install the stack, unless it is cached. ``kind`` is its folder in the cache."""
    spec, lock = locked.spec, locked.lock

    def install(folder: Path) -> None:
        remove_leftovers()
        make_room(lock)
        say(f"installing {counted(len(lock.pins), 'package')}")
        with downloads_lock():
            output = install_lock(folder, locked.python, lock, spec)
        if not (folder / "bin" / "python").exists():
            raise NotRun("could not install: none of its packages gives it a Python")
        if "Failed to hardlink" in output:
            megabytes = size_of([folder]) / 1e6
            say(
                f"uv could not link files from its cache, so this stack takes its full {megabytes:,.0f} MB. "
                "Put UV_CACHE_DIR and HARNESS_CACHE_DIR on one file system, and stacks share their packages"
            )

    folder = cached(kind, stack_key(locked.python, lock), install, needs="bin/python")
    variables = isolated(os.environ, spec.keep_env, folder) | dict(lock.variables)
    if needs_executable_stack(folder):
        say(f"this glibc loads this torch only with GLIBC_TUNABLES={EXECUTABLE_STACK}, so that is set")
    pins, compiler = lock.pins, compiler_for(lock.pins)
    if compiler and not {"CUDA_HOME", "CUDA_PATH"} & variables.keys():
        try:
            variables["CUDA_HOME"] = str(cuda_home(compiler, spec.find_links, say))
            pins = with_compiler(pins)
        except NotRun as obstacle:  # all but Numba's kernels can still be tested
            say(f"Numba is left with this machine's CUDA compiler, if it has one: {obstacle}")
    return Stack(
        folder / "bin" / "python",
        variables,
        pins,
        spec.cuda,
        locked.differences,
        asked=names_of(spec.packages),
        added=lock.added,
        channels=lock.channels,
    )


def stack_key(python: Python, lock: Lock) -> str:
    """Name a stack by what it holds, in whatever order its lock has that."""
    pins = sorted(lock.pins, key=lambda pin: pin.name)
    return digest(python.path, python.version, [(pin.name, pin.version, pin.content or pin.url) for pin in pins])


def install_lock(folder: Path, python: Python, lock: Lock, spec: Spec) -> str:
    """Install into a folder's environment, which is made if need be. Return what uv printed."""
    if lock.conda_pins:
        channels.install(lock.conda_pins, folder)
        if not lock.wheel_pins:
            return ""
    elif python.path:
        uv("venv", "--no-project", "--allow-existing", "--python", python.path, folder)
    options = source_options(spec.find_links, backend_options(lock.torch_backend), lock.sources)
    options.append(f"--python={folder / 'bin' / 'python'}")
    # uv would take a checkout whose setup files are unchanged from its cache.
    options += [
        f"--refresh-package={pin.name}" for pin in lock.wheel_pins if pin.content and not str(pin.url).endswith(".whl")
    ]
    with tempfile.TemporaryDirectory(prefix="harness-") as private:  # a URL may hold a password
        requirements = requirements_file(
            Path(private), [pin.requirement for pin in lock.wheel_pins if not pin.is_source]
        )
        output = uv("pip", "install", "--no-deps", "-r", requirements, *options)
    for pin in lock.pins:
        if pin.is_source:
            install_from_source(pin, lock, options)
    redact_origins(folder)
    return output


def isolated(inherited: Mapping[str, str], keep: tuple[str, ...], prefix: Path) -> dict[str, str]:
    """Give a built stack its variables: those inherited, without any that would get around its lock."""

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
    if not is_kept("LD_PRELOAD"):
        preloaded = variables.pop("LD_PRELOAD", "").replace(":", " ").split()
        if drivers := [library for library in preloaded if Path(library).name == "libcuda.so.1"]:
            variables["LD_PRELOAD"] = os.pathsep.join(drivers)
    if is_conda(prefix):  # unlike a venv, it would see the packages in the user's home
        variables.pop("VIRTUAL_ENV", None)
        return with_loader_settings(activated({**variables, "PYTHONNOUSERSITE": "1"}, prefix), prefix)
    path = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path(inherited)])
    return with_loader_settings({**variables, "PATH": path, "VIRTUAL_ENV": str(prefix)}, prefix)
