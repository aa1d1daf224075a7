"""Runs inside a stack and reports, a JSON line at a time, what is there and what imports.

Usage: ``OUTPUT [--details] [--machine] [MODULE]...``. Each import is announced first, in case it is the last.
"""

from __future__ import annotations

import email.parser
import faulthandler
import importlib
import importlib.util
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

from harness.common.packages import canonical
from harness.common.records.result import Result
from harness.common.records.signature import Failure
from harness.common.system.details import details_of
from harness.common.system.hardware import this_machine

DETAILS, MACHINE = "--details", "--machine"


def installed_packages() -> dict[str, str]:
    return {name: copies[0][0] for name, copies in _copies().items()}


def _copies() -> dict[str, list[tuple[str, str]]]:
    """Read from the metadata folders themselves: Python 3.7 has no importlib.metadata."""
    packages: dict[str, list[tuple[str, str]]] = {}
    for folder in map(Path, dict.fromkeys(sys.path)):
        for pattern in ("*.dist-info/METADATA", "*.egg-info/PKG-INFO", "EGG-INFO/PKG-INFO"):
            for path in folder.glob(pattern):
                head = path.read_text("utf-8", "replace").partition("\n\n")[0]
                fields = email.parser.HeaderParser().parsestr(head)
                if fields["Name"] and fields["Version"]:
                    name = canonical(fields["Name"])
                    packages.setdefault(name, []).append((fields["Version"], str(folder)))
    return dict(sorted(packages.items()))


def describe(name: str) -> dict[str, Any]:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin in (None, "namespace"):  # a bare folder of that name is not it
        return {}
    path = os.path.relpath(spec.origin, sys.prefix)
    facts: dict[str, Any] = {"loaded_from": {name: spec.origin if path.startswith(os.pardir) else path}}
    try:
        module = importlib.import_module(name)
    except Exception as error:
        failed = Result(f"import {name}", "cpu", "import").failing(Failure.of_exception(error))
        return {**facts, "failure": failed.to_json()}
    # k2 has no __version__.
    version = getattr(module, "__dev_version__", None) or getattr(module, "__version__", None)
    facts["versions"] = {name: str(version) if version else None}
    if name == "torch":
        facts["versions"]["cuda"] = getattr(getattr(module, "version", None), "cuda", None)
    return facts


def main(output: str, *modules: str) -> None:
    faulthandler.enable()
    with open(output, "a", encoding="utf-8", buffering=1) as stream:

        def say(**facts: Any) -> None:
            stream.write(json.dumps(facts) + "\n")

        say(versions={"python": platform.python_version()}, packages=installed_packages(), prefix=sys.prefix)
        if MACHINE in modules:
            say(machine=this_machine().to_json())
        if DETAILS in modules:
            say(copies=_copies())
        for name in (name for name in modules if name not in (DETAILS, MACHINE)):
            say(importing=name)
            say(**describe(name), details=details_of(name) if DETAILS in modules else {})


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # unloading torch takes longer than all of the above
