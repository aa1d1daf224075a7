"""From torch 1.12 on, a dispatch mode sees every kernel that runs, in backward passes too."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import re
import threading
from typing import Any

from harness.instack.tracing.checker import Checker
from harness.instack.tracing.operation import Operation
from harness.instack.tracing.torch_facts import facts_of, is_idle
from harness.instack.tracing.torch_workarounds import mend_what_modes_break

_OTHERS_THAT_ONLY_COMPUTE = re.compile(r"torchaudio\..*(rnnt_loss|forced_align|lfilter)")


def _mode_class() -> Any:
    try:
        return importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
    except (ImportError, AttributeError):
        return None


def can_watch() -> bool:
    return _mode_class() is not None


def watch(checker: Checker) -> None:
    class Checking(_mode_class()):  # type: ignore[misc]
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            """Or torch would import its compiler, which takes seconds."""
            return False

        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if checker.is_busy or str(function).startswith(("profiler.", "prim.")):
                return function(*args, **(kwargs or {}))
            op = _describe(function)
            if _computes_nothing(function):
                with contextlib.suppress(Exception):  # if it raises, it does so again below, and is named
                    return function(*args, **(kwargs or {}))
            if "dropout_p" in op.parameters and op.named({"args": args, "kwargs": kwargs or {}}).get("dropout_p"):
                op = dataclasses.replace(op, unjudged="it is random")
            return checker.run(op, args, kwargs or {})

    def checking() -> Any:
        return Checking() if hasattr(Checking, "__enter__") else Checking.push()

    # A mode belongs to one thread. Autograd hands it on to its own, but not Python: DataParallel starts threads.
    begin = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def begin_checking(thread: threading.Thread) -> None:
        with checking():
            begin(thread)

    threading.Thread._bootstrap_inner = begin_checking  # type: ignore[attr-defined]
    _entered.append(checking())  # a generator's context would end when it is collected
    _entered[-1].__enter__()
    with checker.busy():
        mend_what_modes_break(checker)


_entered: list[Any] = []


@functools.lru_cache(maxsize=None)
def _computes_nothing(function: Any) -> bool:
    short, gives = str(function).split(".")[1], str(function._schema).rpartition(" -> ")[2]
    return is_idle(short) or (bool(re.search(r"Tensor\([^)!]*\)", gives)) and short != "to")


@functools.lru_cache(maxsize=None)
def _describe(function: Any) -> Operation:
    name, schema = str(function), str(function._schema)
    space, short = name.split(".")[:2]
    takes = schema.rpartition(" -> ")[0]
    parameters = tuple(argument.name for argument in function._schema.arguments)
    changed = re.findall(r"Tensor\([^)]*![^)]*\)\S* (\w+)", takes)
    seeded = any(tag.name == "nondeterministic_seeded" for tag in getattr(function, "tags", ()))
    facts = facts_of(short, is_random="Generator" in takes or (seeded and "dropout_p" not in parameters))
    if space != "aten" and not _OTHERS_THAT_ONLY_COMPUTE.match(name):
        facts["unjudged"] = "it talks to other processes" if "c10d" in space else "it is not one of torch's own"
    written = (*map(parameters.index, changed), *changed)
    return Operation(name, f"torch:ops.{name}", function, parameters, written, is_kernel=True, **facts)
