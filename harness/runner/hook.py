"""Brings our hook into the Pythons that a user's command starts, and notices a process that shuts it out.

``instack/watch/hook.py`` is the other half. Nothing is written into the stack: the hook travels on ``PYTHONPATH``.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import re
import shlex
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.common.records.hook_variables import (
    OBSERVERS,
    OTHER_STACK_MODULE,
    STARTUP_FOLDER,
    TORCH_OBSERVERS,
    with_hook,
)
from harness.stacks.stack import Stack, shell_shebang

HOW_TO_LET_THE_HOOK_IN = "Start Python by its name and without -I, -E or -S, or add to PYTHONPATH and do not replace it"
_ALWAYS_WRAPPED = ("python", "python3", "pytest", "py.test", "coverage")
_PYTHON_SCRIPT = re.compile(rb"#!.*python|#!/bin/sh\n'''exec' .*python")  # the second is for a long path
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_OF_TRUST = 0.4
"""A process with the hook can lose it only by starting another program, which takes longer to import torch."""
_LONGEST_COMMAND = 200


def hooked_variables(variables: Mapping[str, str], stack: Stack, root: Path, scratch: Path) -> dict[str, str]:
    """Return the environment in which every Python installs the hook. ``root`` holds our package.

    A script may overwrite ``PYTHONPATH``, as a recipe's ``path.sh`` does. So Python and the stack's Python programs
    get wrappers, first on the ``PATH``, that put the hook back.
    """
    startup, folder = str(root / STARTUP_FOLDER), scratch / "bin"
    folder.mkdir()
    for name in _python_programs(stack.python.parent):
        if program := shutil.which(name, path=variables["PATH"]):
            _write_wrapper(folder / name, os.path.abspath(program), startup)
    if stack.pins:  # scripts look for other programs beside `which python`
        for other in stack.python.parent.iterdir():
            if not (folder / other.name).exists():
                (folder / other.name).symlink_to(other)
    return {**with_hook(variables, startup), "PATH": os.pathsep.join([str(folder), variables["PATH"]])}


@functools.cache
def _python_programs(folder: Path) -> frozenset[str]:
    """Name the interpreters and the Python scripts, such as ``torchrun``, in a stack's folder of programs."""
    names = set(_ALWAYS_WRAPPED)
    for path in folder.iterdir():
        if re.fullmatch(r"python[\d.]*", path.name) or _is_python_script(path):
            names.add(path.name)
    return frozenset(names)


def _is_python_script(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return bool(_PYTHON_SCRIPT.match(stream.read(1024)))
    return False


def _write_wrapper(path: Path, program: str, startup: str) -> None:
    """Write a shell script that is valid Python too, for a launcher such as ``torchrun $(which fairseq-train)``."""
    observers = "".join(f"${{{variable}-}}" for variable in OBSERVERS)
    lines = [
        shell_shebang(),
        '""":"',  # does nothing in a shell, and opens a string in Python
        f'if [ -n "{observers}" ]; then',
        '    case "${PYTHONPATH-}:" in',
        f"        {shlex.quote(startup)}:*) ;;",
        f'        *) export PYTHONPATH={shlex.quote(startup)}"${{PYTHONPATH:+:$PYTHONPATH}}" ;;',
        "    esac",
        "fi",
        f'exec {shlex.quote(program)} "$@"',
        '"""',
        "import sys",
        f"sys.argv[0] = __file__ = {program!a}",
        "with open(__file__, 'rb') as _program:",
        "    _code = compile(_program.read(), __file__, 'exec')",
        "exec(_code)",
    ]
    path.write_bytes(os.fsencode("\n".join(lines) + "\n"))
    path.chmod(0o755)


class HookAudit:
    """Looks among a command's processes for one that has loaded torch, and that ``locate`` or ``diff`` is not in.

    The hook maps its ``sitecustomize.py`` into memory, so one list of Linux's tells both. Elsewhere this finds none.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._is_needed = any(variable in variables for variable in TORCH_OBSERVERS)
        self._parents: dict[int, int] = {}
        self._trusted_until: dict[int, float] = {}
        self._unwatched: dict[int, str] = {}
        """The command line of each such process, by its id."""

    @property
    def why_incomplete(self) -> str | None:
        if not self._unwatched:
            return None
        command = next(iter(self._unwatched.values()))
        return f"the harness could not get into `{command}`, which uses torch. {HOW_TO_LET_THE_HOOK_IN}"

    @contextlib.contextmanager
    def watching(self, ancestor: int) -> Iterator[None]:
        """Meanwhile, keep looking at the descendants of this process."""
        if not self._is_needed:
            yield
            return
        has_ended = threading.Event()

        def keep_looking() -> None:
            while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
                for pid in self._descendants(ancestor):
                    with contextlib.suppress(OSError):  # it has just ended
                        self._look_at(pid)

        thread = threading.Thread(target=keep_looking, daemon=True)
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()

    def _descendants(self, ancestor: int) -> list[int]:
        """List the descendants. A parent is read once, and again when it has ended: our guard adopts the orphans."""
        living = {int(name) for name in glob.glob("[0-9]*", root_dir="/proc")}
        self._parents = {pid: parent for pid, parent in self._parents.items() if pid in living and parent in living}
        for pid in living - self._parents.keys():
            with contextlib.suppress(OSError, IndexError):
                self._parents[pid] = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
        family = [ancestor]
        for member in family:
            family += [pid for pid, parent in self._parents.items() if parent == member and pid not in family]
        return family[1:]

    def _look_at(self, pid: int) -> None:
        if time.monotonic() < self._trusted_until.get(pid, 0):
            return
        words = Path(f"/proc/{pid}/cmdline").read_bytes().rstrip(b"\0").split(b"\0")
        if OTHER_STACK_MODULE.encode() in words:
            return
        mapped = Path(f"/proc/{pid}/maps").read_bytes()
        if f"{STARTUP_FOLDER}/sitecustomize.py".encode() in mapped:
            self._trusted_until[pid] = time.monotonic() + _SECONDS_OF_TRUST
            self._unwatched.pop(pid, None)  # the user's own sitecustomize may import torch before the hook starts
        elif b"/libtorch_python." in mapped and b"[stack]" in mapped:  # with no stack, the list was cut short
            program, *arguments = map(os.fsdecode, words)
            command = " ".join([os.path.basename(program), *arguments])
            self._unwatched[pid] = " ".join(command.split())[:_LONGEST_COMMAND]
