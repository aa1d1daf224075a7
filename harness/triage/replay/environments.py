"""How the environment that a failure was saved in differs from the one that replays it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from harness.common.records.stack import StackRun

_FIRST = ("python", "torch", "cuda", "k2", "numba", "numpy", "gpu", "driver")


def differences(saved: Mapping[str, Any], run: StackRun) -> list[dict[str, str | None]]:
    """Each has ``name``, ``saved`` and ``here``. What matters most comes first."""
    if not run.environment.versions:
        return []
    theirs = _facts(saved)
    ours = _facts({**vars(run.environment), "machine": run.header.machine})
    if "machine" not in saved:  # a capture knows its GPU, and not its driver
        del ours["driver"]
    names = dict.fromkeys([*_FIRST, *sorted({*theirs, *ours})])
    return [
        {"name": name, "saved": theirs.get(name), "here": ours.get(name)}
        for name in names
        if theirs.get(name) != ours.get(name)
    ]


def _facts(environment: Mapping[str, Any]) -> dict[str, str | None]:
    machine = environment.get("machine", {})
    gpus = machine.get("gpus")
    gpu = gpus[0].get("name") if isinstance(gpus, list) and gpus and isinstance(gpus[0], dict) else None
    imported = {name: version for name, version in environment["versions"].items() if version}
    facts = {**environment["packages"], **imported, "gpu": environment.get("gpu", gpu), "driver": machine.get("driver")}
    return {str(name): None if value is None else str(value) for name, value in facts.items()}
