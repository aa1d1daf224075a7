"""How many stacks run side by side, and on which GPUs."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.common.records.target import choose_targets
from harness.common.system.hardware import Machine
from harness.stacks.stack import Stack

BYTES_PER_STACK = 3 * 2**30
"""pytest and up to four target processes, each with its own torch."""


@dataclass(frozen=True)
class Slots:
    gpus: list[tuple[int, ...] | None]
    """For each slot, its share of the visible GPUs, or None for all."""
    limit: str | None = None
    """Why there are fewer than were asked for."""


def plan_slots(jobs: int, targets: Sequence[str], machine: Machine, cores: int, memory: int) -> Slots:
    limits = {f"{cores} cores": cores, f"{memory / 2**30:.0f} GiB of free memory": max(1, memory // BYTES_PER_STACK)}
    count = len(machine.gpus)
    uses_gpus = count and any(target.is_gpu for target in choose_targets(targets, count))
    if uses_gpus:
        # A stack must meet each model, and `cuda:1` must mean the same GPU to every stack.
        can_share = len(set(machine.gpus)) == 1 and not any("cuda:" in target for target in targets)
        limits[f"{count} GPUs" if can_share else "GPUs that each stack needs whole"] = count if can_share else 1
    tightest = min(limits, key=lambda name: limits[name])
    slots = min(jobs, limits[tightest])
    share = count // slots
    shares = [
        tuple(range(slot * share, (slot + 1) * share)) if uses_gpus and slots > 1 else None for slot in range(slots)
    ]
    return Slots(shares, tightest if slots < jobs else None)


def confined(stack: Stack, gpus: Sequence[int] | None, inherited: Mapping[str, str] = os.environ) -> Stack:
    """The stack, seeing only these of the GPUs that we see. They keep their names, be they indexes or UUIDs."""
    if gpus is None:
        return stack
    names = [name.strip() for name in inherited.get("CUDA_VISIBLE_DEVICES", "").split(",") if name.strip()]
    visible = ",".join(names[index] if names else str(index) for index in gpus)
    machine = dataclasses.replace(
        stack.machine, gpus=tuple(stack.machine.gpus[index] for index in gpus if index < len(stack.machine.gpus))
    )
    return dataclasses.replace(stack, variables={**stack.variables, "CUDA_VISIBLE_DEVICES": visible}, machine=machine)
