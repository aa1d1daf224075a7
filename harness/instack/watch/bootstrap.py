"""Imports our package into a user's process under a private name, and installs the hook.

The user may have a ``harness`` of their own, or another release of ours, so that name stays theirs. Our modules are
loaded as ``_harness...``, with an ``__import__`` that sends their ``from harness... import`` statements there too.
"""

from __future__ import annotations

import builtins
import importlib
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Mapping, Sequence

_PUBLIC_NAME, _PRIVATE_NAME = "harness", "_harness"
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def install_hook() -> None:
    sys.meta_path.insert(0, _PrivateFinder())
    hook = importlib.import_module(f"{_PRIVATE_NAME}.instack.watch.hook")
    sys.meta_path.append(_PublicFinder())
    hook.install()


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    # Native code such as pickle's comes here too, with no `fromlist`. It means the user's module.
    if fromlist and name.partition(".")[0] == _PUBLIC_NAME:
        name = _PRIVATE_NAME + name[len(_PUBLIC_NAME) :]
    return builtins.__import__(name, globals, locals, fromlist, level)


class _PrivateLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)


class _PrivateFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if package != _PRIVATE_NAME:
            return None
        stem = os.path.join(_PACKAGE, *parts)
        for file in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
            if os.path.isfile(file):
                return spec_from_file_location(name, file, loader=_PrivateLoader(name, file))
        return None


class _PublicFinder:
    """Comes last, so that a watched script can import our public modules where nothing else has their name."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != _PUBLIC_NAME:
            return None
        return spec_from_file_location(name, os.path.join(_PACKAGE, "__init__.py"))
