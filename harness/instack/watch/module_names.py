"""Names each module by its path in the model, even where a script calls a part of the model and never the whole."""

from __future__ import annotations

import threading
import weakref
from typing import Callable

import torch

from harness.instack.watch.eager import replace_in_eager

_WRAPPERS = (torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel)
"""A script may use these on one side only."""
_COMPILED = "_orig_mod"
"""Where the result of ``torch.compile`` keeps its module. The two get one name."""


class ModuleNames:
    def __init__(self) -> None:
        # By id, since a module may define its own equality.
        self._living: weakref.WeakValueDictionary[int, torch.nn.Module] = weakref.WeakValueDictionary()
        self._names: dict[int, tuple[str, str]] = {}
        """Is emptied whenever a module is made, so an id in it cannot have passed to another module."""
        self._lock = threading.Lock()

    def watch(self) -> None:
        """Learn of each module as it is made, copied or loaded, since a module does not know its parent."""
        for method in ("__init__", "__setstate__"):
            replace_in_eager(torch.nn.Module, method, self._add)

    def _add(self, original: Callable[..., None], *args: object, **kwargs: object) -> None:
        self._living[id(args[0])] = args[0]
        self._names = {}  # the new one may be a parent, as when a part is called while the model is being built
        original(*args, **kwargs)

    def of(self, module: torch.nn.Module) -> tuple[str, str] | None:
        """Give the class of the whole model and the module's path in it, or None for a wrapper or a replica."""
        names = self._names
        if id(module) in names:
            return names[id(module)]
        if isinstance(module, _WRAPPERS) or getattr(module, "_is_replica", False):
            return None
        with self._lock:
            model = self._outermost(module)
            owner = type(dict(model.named_children()).get(_COMPILED, model)).__name__
            for path, part in model.named_modules():
                steps = [step for step in path.split(".") if step != _COMPILED]
                names.setdefault(id(part), (owner, ".".join(steps)))
        return names[id(module)]

    def living(self) -> list[torch.nn.Module]:
        return list(self._living.values())

    def _outermost(self, module: torch.nn.Module) -> torch.nn.Module:
        parents = {
            id(child): parent
            for parent in reversed(list(self._living.values()))
            if not isinstance(parent, _WRAPPERS)
            for child in dict(vars(parent).get("_modules", {}).items()).values()
        }
        while id(module) in parents:
            module = parents.pop(id(module))
        return module
