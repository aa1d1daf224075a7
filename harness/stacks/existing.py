"""An existing interpreter as a stack. What it lacks goes into our cache, after its own packages."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

from harness.common.errors import BadInput, NotRun
from harness.common.system.hardware import this_machine
from harness.common.system.self_report import MACHINE
from harness.common.system.survey import survey
from harness.stacks.cache import cache_folder, cached, digest, hold
from harness.stacks.content import content_hash
from harness.stacks.lock import TEST_TOOLS
from harness.stacks.prefixed import launcher_for
from harness.stacks.spec import Interpreter, requirement_name, without_credentials
from harness.stacks.stack import Stack
from harness.stacks.uv import Unreachable, requirements_file, source_options, uv

# PYTHONPATH would put our folder before the interpreter's own packages, and into any other Python too.
_HOOK = """\
import importlib, os, site, sys
hook = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != hook]
if sys.prefix == {prefix!r}:
    site.addsitedir(os.path.dirname(hook))
ours = sys.modules.pop("sitecustomize")
try:
    importlib.import_module("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = ours
"""


def adopt(interpreter: Interpreter, suite: Path, say: Callable[[str], None]) -> Stack:
    python, variables = start_of(interpreter)
    if (folder := python.parent.parent.resolve()).parent.parent == cache_folder():
        hold(folder)
    try:
        found = survey(python, suite, variables, modules=[MACHINE] if interpreter.prefix else [])
    except NotRun as error:
        fault = f"stack {interpreter.name!r} is not a working Python 3.7 or newer"
        if interpreter.prefix:  # one image that cannot be pulled must not stop the other stacks
            raise NotRun(f"{fault} that sees {cache_folder()} and the working folder: {error}") from None
        raise BadInput(f"{fault}: {error}") from None
    # uv cannot examine a Python behind a prefix, and needs only its version.
    aim = f"--python-version={found.environment.versions['python']}"
    options = ["--python", sys.executable, aim] if interpreter.prefix else ["--python", str(python)]
    installed = found.environment.packages
    if Version(installed.get("pytest", "7")) < Version("7"):
        raise NotRun(f"its pytest is {installed['pytest']}, and the cases need 7.0 or newer")

    wanted = [*(tool for tool in TEST_TOOLS if tool not in installed), *interpreter.packages]
    if wanted:

        def install(folder: Path) -> None:
            say(without_credentials(f"installing {', '.join(wanted)} beside it"))
            _install_beside(options, wanted, installed, folder)
            (folder / "_hook").mkdir()
            (folder / "_hook" / "sitecustomize.py").write_text(_HOOK.format(prefix=found.prefix), "utf-8")

        local = [content_hash(Path(text)) for text in wanted if text.startswith("/")]
        beside = cached("beside", digest(found.prefix, found.environment.versions, installed, wanted, local), install)
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(beside / "_hook"), variables.get("PYTHONPATH")]))
    commands = cached("commands", digest(python), lambda folder: _write_commands(python, folder))
    folders = [commands, python.parent, *([beside / "bin"] if wanted else [])]
    variables["PATH"] = os.pathsep.join([*map(str, folders), *os.get_exec_path()])
    return Stack(python, variables, machine=found.machine or this_machine())


def start_of(interpreter: Interpreter) -> tuple[Path, dict[str, str]]:
    """The program that starts it, and its variables."""
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    if not interpreter.prefix:
        return interpreter.python, variables
    variables.pop("PYTHONPATH", None)  # it has its own
    return launcher_for(interpreter), variables


def _write_commands(python: Path, folder: Path) -> None:
    """So that ``python`` in a script is this one, even where it is called ``python3.8``."""
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n', "utf-8")
        (folder / name).chmod(0o755)


def _install_beside(python: list[str], wanted: list[str], installed: dict[str, str], folder: Path) -> None:
    options: list[object] = [*python, *source_options()]
    missing = _missing(wanted, installed, options)
    options += [f"--refresh-package={requirement_name(text)}" for text in missing if "@ file:" in text]
    if missing:
        uv("pip", "install", "--no-deps", "--target", folder, "-r", requirements_file(folder, missing), *options)


def _missing(wanted: list[str], installed: dict[str, str], options: list[object]) -> list[str]:
    """What a dry run would add, given what is there, so that torch is not downloaded again."""
    with tempfile.TemporaryDirectory(prefix="harness-") as name:
        # Even a dry run writes a lock file into its environment, so it sees only the names and versions.
        scratch = Path(name)
        pinned = {package: version for package, version in installed.items() if _is_version(version)}
        for package, version in pinned.items():
            info = scratch / "site" / f"{package.replace('-', '_')}-{version}.dist-info"
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        held = scratch / "constraints.txt"
        held.write_text("".join(f"{package}=={version}\n" for package, version in pinned.items()))
        asked = requirements_file(scratch, wanted)
        try:
            plan = uv("pip", "install", "--dry-run", "--target", scratch / "site", "-r", asked, "-c", held, *options)
        except Unreachable:
            raise
        except NotRun as error:
            raise NotRun(f"{error} (an existing interpreter keeps its own versions)") from None
    added = [line[3:].strip() for line in plan.splitlines() if line.startswith(" + ")]
    if replaced := [package for package in map(requirement_name, added) if package in installed]:
        raise NotRun(f"it already has {replaced[0]}, and an existing interpreter is never modified")
    return added


def _is_version(text: str) -> bool:
    try:
        Version(text)
    except ValueError:
        return False
    return True
