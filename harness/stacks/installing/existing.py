"""Uses an existing interpreter as a stack. What it lacks goes into our cache, after its own packages."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.version import VERSION_PATTERN, Version

from harness.common.errors import BadInput, NotRun
from harness.common.redaction import has_secret
from harness.common.system.hardware import this_machine
from harness.common.system.survey import survey
from harness.stacks.cache import cache_folder, cached, digest, hold
from harness.stacks.conda.activation import activated, is_conda
from harness.stacks.resolving.content import content_hash
from harness.stacks.resolving.lock import TEST_TOOLS
from harness.stacks.spec import Interpreter, names_of, requirement_name
from harness.stacks.stack import Stack, shell_shebang
from harness.stacks.uv.command import (
    BuildFailed,
    Unreachable,
    planned_installs,
    redact_origins,
    requirements_file,
    source_options,
    uv,
)

_VERSION = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_LAUNCHER = Path(__file__).with_name("through_prefix.py")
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
        found = survey(python, suite, variables, modules=(), machine=bool(interpreter.prefix))
    except NotRun as error:
        fault = f"stack {interpreter.name!r} is not a working Python 3.7 or newer"
        if interpreter.prefix:  # one image that cannot be pulled must not stop the other stacks
            raise NotRun(f"{fault} that sees {cache_folder()} and the working folder: {error}") from None
        raise BadInput(f"{fault}: {error}") from None
    if interpreter.prefix:  # uv cannot examine a Python behind a prefix, and needs only its version
        options = ["--python", sys.executable, f"--python-version={found.environment.versions['python']}"]
    else:
        options = ["--python", str(python)]
    installed = found.environment.packages
    if Version(installed.get("pytest", "7")) < Version("7"):
        raise NotRun(f"its pytest is {installed['pytest']}, and the cases need 7.0 or newer")

    commands = cached("commands", digest(shell_shebang(), python), lambda folder: _write_commands(python, folder))
    folders = [commands, python.parent]
    wanted = [*(tool for tool in TEST_TOOLS if tool not in installed), *interpreter.packages]
    if wanted:

        def install(folder: Path) -> None:
            say(f"installing {', '.join(wanted)} beside it")
            _install_beside(options, wanted, installed, folder)
            redact_origins(folder)
            (folder / "_hook").mkdir()
            (folder / "_hook" / "sitecustomize.py").write_text(_HOOK.format(prefix=found.prefix), "utf-8")

        local = [content_hash(Path(text)) for text in wanted if text.startswith("/")]
        beside = cached("beside", digest(found.prefix, found.environment.versions, installed, wanted, local), install)
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(beside / "_hook"), variables.get("PYTHONPATH")]))
        folders.append(beside / "bin")
    variables["PATH"] = os.pathsep.join([*map(str, folders), *os.get_exec_path(variables)])
    return Stack(python, variables, machine=found.machine or this_machine(), asked=names_of(interpreter.packages))


def start_of(interpreter: Interpreter) -> tuple[Path, dict[str, str]]:
    """Give the program that starts this interpreter, and its variables."""
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    if not interpreter.prefix:
        if is_conda(folder := interpreter.python.parent.parent):
            variables = activated(variables, folder)
        return interpreter.python, variables
    variables.pop("PYTHONPATH", None)  # it has its own
    return _launcher(interpreter), variables


def _launcher(interpreter: Interpreter) -> Path:
    """Write a program that starts a Python behind a command prefix like any other Python.

    From now on our temporary files lie in the cache, which the other side must see anyway.
    """
    scratch = cache_folder() / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(scratch)
    words = [*interpreter.prefix, str(interpreter.python)]
    words = [word.replace("{cache}", str(cache_folder())).replace("{cwd}", os.getcwd()) for word in words]
    if not (program := shutil.which(words[0])):
        raise BadInput(f"stack {interpreter.name!r}: command not found: {words[0]}")
    command = [sys.executable, "-I", str(_LAUNCHER), str(scratch), str(len(words)), program, *words[1:]]
    # Our `python` is first on the PATH of commands, and a prefix that inherits it would call it again.
    line = f"PATH={shlex.quote(os.environ.get('PATH', ''))} exec {shlex.join(command)}"
    commands = cached("commands", digest(shell_shebang(), line), lambda folder: _write_script(folder / "python", line))
    return commands / "python"


def _write_commands(python: Path, folder: Path) -> None:
    """Make ``python`` in a script mean this one, even where it is called ``python3.8``."""
    for name in ("python", "python3"):
        _write_script(folder / name, f"exec {shlex.quote(str(python))}")


def _write_script(path: Path, command: str) -> None:
    path.write_text(f'{shell_shebang()}\n{command} "$@"\n', "utf-8")
    path.chmod(0o700 if has_secret(command) else 0o755)


def _install_beside(python: list[str], wanted: list[str], installed: dict[str, str], folder: Path) -> None:
    options: list[object] = [*python, *source_options()]
    missing = _missing(wanted, installed, options)
    options += [f"--refresh-package={requirement_name(text)}" for text in missing if "@ file:" in text]
    if missing:
        with tempfile.TemporaryDirectory(prefix="harness-") as private:  # a URL may hold a password
            requirements = requirements_file(Path(private), missing)
            uv("pip", "install", "--no-deps", "--target", folder, "-r", requirements, *options)


def _missing(wanted: list[str], installed: dict[str, str], options: list[object]) -> list[str]:
    """List what an install would add to the installed packages, so that torch is not downloaded again."""
    with tempfile.TemporaryDirectory(prefix="harness-") as name:
        # Even a dry run writes a lock file into its environment, so it sees only the names and versions.
        scratch = Path(name)
        pinned = {package: version for package, version in installed.items() if _VERSION.fullmatch(version)}
        for package, version in pinned.items():
            info = scratch / "site" / f"{package.replace('-', '_')}-{version}.dist-info"
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        held = scratch / "constraints.txt"
        held.write_text("".join(f"{package}=={version}\n" for package, version in pinned.items()))
        asked = requirements_file(scratch, wanted)
        try:
            added = planned_installs("--target", scratch / "site", "-r", asked, "-c", held, *options)
        except (Unreachable, BuildFailed):
            raise
        except NotRun as error:
            raise NotRun(f"{error} (an existing interpreter keeps its own versions)") from None
    if replaced := [package for package in map(requirement_name, added) if package in installed]:
        raise NotRun(f"it already has {replaced[0]}, and an existing interpreter is never modified")
    return added
