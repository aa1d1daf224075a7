"""Describes a stack that is ready to run, however it came to be."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from harness.common.system.hardware import Machine, this_machine
from harness.stacks.resolving.lock import Pin


@dataclass(frozen=True)
class Stack:
    python: Path
    variables: dict[str, str]
    """The whole environment of its processes."""
    pins: tuple[Pin, ...] = ()
    """Empty for an existing interpreter, which has no lock."""
    cuda: str | None = None
    """The CUDA build of torch that was asked for."""
    differences: tuple[str, ...] = ()
    """How a stack that was rebuilt from a file differs from the original."""
    machine: Machine = field(default_factory=this_machine)
    """The machine as the stack's processes see it, which differs inside a container."""
    asked: tuple[str, ...] = ()
    """The packages that the user named, without their dependencies."""
    added: tuple[str, ...] = ()
    """The requirements that we added, because an old release needs them and does not say so."""
    channels: tuple[str, ...] = ()
    """Those that its conda packages come from."""


def shell_shebang() -> str:
    """Give the first line of a script that stands in for a stack's program.

    It prefers bash, since dash drops exported functions, such as a cluster's ``module``, from the environment.
    """
    if bash := shutil.which("bash"):
        return f"#!{bash} --posix"  # so that it does not read BASH_ENV
    return "#!/bin/sh"
