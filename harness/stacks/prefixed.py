"""A Python behind a command prefix, as a program that is started like any other Python."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from harness.common.errors import BadInput
from harness.stacks.cache import cache_folder, cached, digest
from harness.stacks.spec import Interpreter

_LAUNCHER = Path(__file__).with_name("through_prefix.py")


def launcher_for(interpreter: Interpreter) -> Path:
    """From now on our temporary files lie in the cache, which the other side must see anyway."""
    scratch = cache_folder() / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(scratch)
    places = {"{cache}": str(cache_folder()), "{cwd}": os.getcwd()}
    words = [*interpreter.prefix, str(interpreter.python)]
    for place, path in places.items():
        words = [word.replace(place, path) for word in words]
    if not (program := shutil.which(words[0])):
        raise BadInput(f"stack {interpreter.name!r}: command not found: {words[0]}")
    command = [sys.executable, "-I", str(_LAUNCHER), str(scratch), str(len(words)), program, *words[1:]]
    # Our `python` is first on the PATH of commands, and a prefix that inherits it would call it again.
    text = f'#!/bin/sh\nPATH={shlex.quote(os.environ.get("PATH", ""))} exec {shlex.join(command)} "$@"\n'

    def write(folder: Path) -> None:
        (folder / "python").write_text(text, "utf-8")
        (folder / "python").chmod(0o755)

    return cached("commands", digest(text), write) / "python"
