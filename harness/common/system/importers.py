"""Runs inside a stack, and imports each installed module that imports certain distributions.

Usage: ``OUTPUT QUESTION``, two files. It writes the list of modules, and then for each why it failed, if it did.
"""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import json
import os
import re
import sys
from pathlib import Path
from typing import Sequence

from harness.common.system.inventory import installed_modules

SECONDS_PER_MODULE = 120
# Importing one of these runs a program, or needs a test runner.
_NO_LIBRARY = re.compile(r"(?:^|\.)(?:__main__|setup|conftest|_?tests?|testing|test_\w+|examples?|benchmarks?)(?:\.|$)")


def importers_of(distributions: Sequence[str]) -> list[str]:
    """List the modules whose source imports one of these distributions, declared or not, other than its own."""
    installed = installed_modules()
    found = []
    for name, modules in installed.items():
        others = [module for other in distributions if other != name for module in installed.get(other, {})]
        tops = "|".join(sorted({module.partition(".")[0] for module in others})).encode()
        if not tops:
            continue
        statement = re.compile(rb"\b(?:from +|import +(?:[\w. ]+, *)*|import_module\(.)(?:%s)\b" % tops)
        for module, path in modules.items():
            if path.suffix == ".py" and not _NO_LIBRARY.search(module):
                with contextlib.suppress(OSError):
                    if statement.search(path.read_bytes()):
                        found.append(module)
    return found


def main(output: str, question_file: str) -> None:
    """Import the question's ``modules``, or else the importers of its ``distributions``."""
    del sys.argv[1:]  # some packages read it as they are imported
    question = json.loads(Path(question_file).read_text("utf-8"))
    modules = question.get("modules") or importers_of(question["distributions"])
    with open(output, "w", encoding="utf-8", buffering=1) as stream:
        print(json.dumps(modules), file=stream)
        for module in modules:
            faulthandler.dump_traceback_later(SECONDS_PER_MODULE, exit=True)
            reason = ""
            try:
                importlib.import_module(module)
            except BaseException as error:  # pytest's skip is no Exception
                reason = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(": ")
            print(json.dumps(reason), file=stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
