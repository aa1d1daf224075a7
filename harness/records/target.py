"""Where and how a stack computes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Sequence

from harness.errors import BadInput

STAND_INS = {
    "cpu-scalar": "the CPU without vector instructions",
    "cudasim": "Numba's CUDA simulator",
}
_VARIABLES = {
    "cpu-scalar": {"ATEN_CPU_CAPABILITY": "default"},
    "cudasim": {"NUMBA_ENABLE_CUDASIM": "1"},
}

INJECT = "HARNESS_INJECT"
"""Names a fault that each target's process injects into itself, as ``FILE:FUNCTION``."""

# A case runs on every plain target, and on the others if it has their trait.
KERNEL = "kernel"


@dataclass(frozen=True)
class Target:
    device: str

    def __str__(self) -> str:
        return self.device

    @classmethod
    def named(cls, name: str) -> Target:
        return cls(name)

    @property
    def gpu_index(self) -> int | None:
        return int(self.device[5:]) if self.device.startswith("cuda:") else None

    @property
    def is_gpu(self) -> bool:
        return self.gpu_index is not None

    @property
    def is_stand_in(self) -> bool:
        return self.device in STAND_INS

    @property
    def label(self) -> str:
        """The name for people to read: a stand-in always says that it is one."""
        return f"{self} (stand-in)" if self.is_stand_in else str(self)

    @property
    def trait(self) -> str | None:
        return KERNEL if self.device == "cudasim" else None

    @property
    def variables(self) -> dict[str, str]:
        """What must be in a process's environment before it starts."""
        return {"NUMBA_ENABLE_CUDASIM": "0", **_VARIABLES.get(self.device, {})}


CPU = Target("cpu")


def choose_targets(names: Sequence[str], gpu_count: int) -> list[Target]:
    """The targets that ``--target`` names, or the default ones.

    With no GPU, ``cuda:0`` is still among them, so that the report says it did not run.
    """
    if not names:
        names = ["cpu", "cuda"] if gpu_count else ["cpu", "cpu-scalar", "cudasim", "cuda"]
    return list(dict.fromkeys(target for name in names for target in _expand(name, gpu_count)))


def _expand(name: str, gpu_count: int) -> list[Target]:
    if name == "cuda":
        return [Target(f"cuda:{index}") for index in range(max(1, gpu_count))]
    if name == "cpu" or name in STAND_INS or re.fullmatch(r"cuda:(0|[1-9][0-9]{0,2})", name):
        return [Target(name)]
    raise BadInput(f"unknown target {name!r}; choose from cpu, cuda, cuda:N, {', '.join(STAND_INS)}")
