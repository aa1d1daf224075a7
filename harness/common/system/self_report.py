"""Runs inside a stack and reports, a JSON line at a time, what is there and what imports.

Usage: ``OUTPUT QUESTIONS``, two files. Each import is announced first, in case it kills the process.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import faulthandler
import importlib
import importlib.util
import json
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from harness.common.records.result import IMPORT, Result
from harness.common.records.signature import Failure
from harness.common.system import inventory
from harness.common.system.details import details_of
from harness.common.system.hardware import this_machine
from harness.common.system.libraries import loaded_libraries, mapped_libraries

SECONDS_PER_IMPORT = 600  # a first import from a network file system takes minutes
# How a binary fails that was built for another torch, NumPy or system, or that is damaged.
_MISFIT = re.compile(
    r"undefined symbol|Symbol not found|version `\S+' not found|invalid ELF header|file too short"
    r"|binary incompatibility|_ARRAY_API|multiarray failed to import|compiled against A[BP]I version"
)


@dataclass(frozen=True)
class Import:
    module: str
    after: Sequence[str] = ()
    """What must be imported first, as torch before an extension that links to it."""
    is_extension: bool = False

    @property
    def result(self) -> Result:
        """The result before it has run. Its case is the statement that repeats it."""
        return Result(f"import {', '.join([*self.after, self.module])}", "cpu", IMPORT)


@dataclass(frozen=True)
class Questions:
    described: Sequence[str] = ()
    """Modules to import where they are installed, for their versions. A failure does not stop the rest."""
    imports: Sequence[Import] = ()
    """What to import next. The first failure ends the process, since it may leave modules half made."""
    details: bool = False
    machine: bool = False
    inventory: bool = False
    seconds: float = SECONDS_PER_IMPORT


def describe(name: str) -> dict[str, Any]:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin in (None, "namespace"):  # a bare folder of that name is not it
        return {}
    path = os.path.relpath(spec.origin, sys.prefix)
    if path.startswith(os.pardir):
        path = spec.origin
    facts: dict[str, Any] = {"loaded_from": {name: path}}
    try:
        module = importlib.import_module(name)
    except Exception as error:
        return {**facts, "failure": Import(name).result.failing(Failure.of_exception(error)).to_json()}
    # k2 has no __version__.
    version = getattr(module, "__dev_version__", None) or getattr(module, "__version__", None)
    facts["versions"] = {name: str(version) if version else None}
    if name == "torch":
        facts["versions"]["cuda"] = getattr(getattr(module, "version", None), "cuda", None)
    return {**facts, "imported": name}


def attempt(wanted: Import) -> dict[str, Any]:
    """Import a module.

    An extension that its package did not load fails only if it was built for something else. Healthy packages ship some
    that need a library or a GPU that is absent, and some that cannot be imported on their own.
    """
    try:
        for module in wanted.after:
            importlib.import_module(module)
        if wanted.is_extension and wanted.module not in sys.modules and not inventory.is_extension(wanted.module):
            return {}
        importlib.import_module(wanted.module)
    except (Exception, SystemExit) as error:
        failure = Failure.of_exception(error)
        if wanted.is_extension and (not _MISFIT.search(failure.log) or _lacks_a_loaded_symbol(failure.log)):
            return {"optional": {wanted.module: failure.reason}}
        return {"failure": wanted.result.failing(failure).to_json()}
    return {"imported": wanted.module}


def _lacks_a_loaded_symbol(error: str) -> bool:
    """Tell whether a library in this process has the missing symbol, which the package can make global."""
    symbol = re.search(r"undefined symbol: (\w+)$", error, re.M)
    if not symbol:
        return False
    for path in mapped_libraries():
        with contextlib.suppress(OSError):
            if hasattr(ctypes.CDLL(path, os.RTLD_NOLOAD), symbol[1]):
                return True
    return False


def answer(questions: Questions, say: Callable[..., None]) -> None:
    @contextlib.contextmanager
    def importing(module: str) -> Iterator[None]:
        say(importing=module)
        faulthandler.dump_traceback_later(questions.seconds, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()

    python = platform.python_version()
    say(
        versions={"python": python},
        packages=inventory.installed_packages(),
        prefix=sys.prefix,
        conda=inventory.conda_packages(),
    )
    if questions.machine:
        say(machine=this_machine().to_json())
    if questions.inventory:
        say(markers=inventory.marker_variables())
        say(distributions={name: vars(found) for name, found in inventory.distributions().items()})
    if questions.details:
        say(copies=inventory.copies())
    for name in questions.described:
        with importing(name):
            facts = describe(name)
            if questions.details:
                facts["details"] = details_of(name)
            say(**facts, libraries=loaded_libraries())
    for wanted in questions.imports:
        with importing(wanted.module):
            facts = attempt(wanted)
        if "failure" in facts:
            say(libraries=loaded_libraries())
            say(**facts)
            return
        say(**facts)
    say(libraries=loaded_libraries())


def main(output: str, question_file: str) -> None:
    faulthandler.enable()
    del sys.argv[1:]  # some packages read it as they are imported
    asked = Questions(**json.loads(Path(question_file).read_text("utf-8")))
    imports = [Import(**fields) for fields in asked.imports]  # type: ignore[arg-type]
    with open(output, "a", encoding="utf-8", buffering=1) as stream:
        answer(dataclasses.replace(asked, imports=imports), lambda **facts: print(json.dumps(facts), file=stream))


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # unloading torch takes longer than all of the above
