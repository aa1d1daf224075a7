"""Works out what building a stack would take, and what this machine could do with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from harness.common.errors import NotRun
from harness.common.packages import SPEC_PACKAGES
from harness.common.system.hardware import Machine, this_machine
from harness.stacks.cache import is_cached
from harness.stacks.installing.build import stack_key
from harness.stacks.prepare import Source, locked
from harness.stacks.resolving.lock import Pin
from harness.stacks.resolving.torch_builds import cuda_of
from harness.stacks.spec import Interpreter, Spec
from harness.stacks.specs.fit import why_unfit


@dataclass(frozen=True)
class Plan:
    name: str
    reason: str | None = None
    """Why it does not resolve."""
    built: bool = False
    versions: dict[str, str | None] = field(default_factory=dict)
    pins: tuple[Pin, ...] = ()
    gpus: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.reason:
            remarks.append(self.reason)
        if unsized := [pin.name for pin in self.pins if not (pin.size or pin.content or self.built)]:
            remarks.append(f"the index gives no size for {', '.join(unsized)}")
        return [*remarks, *self.differences]

    def to_json(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if key != "pins"}
        return {**fields, "lock": list(map(str, self.pins)), "download_bytes": download_size([self])}


def download_size(plans: Sequence[Plan]) -> int:
    """Add up the bytes to download. A file that several stacks share counts once."""
    return sum({(pin, pin.size): pin.size or 0 for plan in plans if not plan.built for pin in plan.pins}.values())


def plan_all(sources: Sequence[Source]) -> list[Plan]:
    with ThreadPoolExecutor(8) as pool:  # mostly waiting for indexes
        return list(pool.map(_plan, sources))


def _plan(source: Source) -> Plan:
    if isinstance(source, Interpreter):
        return Plan(source.name, built=True)
    try:
        found = locked(source, lambda _: None)
    except NotRun as obstacle:
        return Plan(source.name, str(obstacle))
    pinned = {pin.name: pin.version for pin in found.lock.pins}
    cuda = None
    if torch := pinned.get("torch"):
        cuda = cuda_of(torch)
    for pin in found.lock.conda_pins:
        if pin.name == "torch":
            cuda = pin.cuda
    versions = {"python": found.python.version, "cuda": cuda, **{name: pinned.get(name) for name in SPEC_PACKAGES}}
    built = is_cached("stacks", stack_key(found.python, found.lock))
    fits = tuple(gpu_fit(found.spec, cuda, this_machine()))
    return Plan(source.name, None, built, versions, found.lock.pins, fits, found.differences)


def gpu_fit(spec: Spec, cuda: str | None, machine: Machine) -> Iterator[str]:
    for gpu in dict.fromkeys(machine.gpus):
        if cuda == "cpu":
            why: str | None = "it is a CPU build"
        elif cuda:
            why = why_unfit(replace(spec, cuda=cuda), gpu, machine)
        else:
            why = "it has no torch"
        if why:
            yield f"not on {gpu.name}: {why}"
        else:
            yield f"fits {gpu.name}"
