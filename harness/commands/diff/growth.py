"""Finds the layers that have become slower or larger.

The recorded runs name the suspects. The two sides then take turns in runs that only measure, until each suspect is
cleared or stands clear of the noise. Other programs can only add to a time, so each call counts with its best.
"""

from __future__ import annotations

import collections
import math
import os
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.commands.diff.comparison import Comparison
from harness.commands.diff.sides import WHOLE_SCRIPT, DiffSide, Script
from harness.common.records.activity import LayerUsage
from harness.common.records.target import Target
from harness.common.system.hardware import usable_cores
from harness.stacks.prepare import Say

TIME, MEMORY = "time", "memory"
Layer = tuple[str, str, bool]
"""The model's class, the module's path, and whether it is its backward pass."""
_NAMED_RATIO, _SUSPECT_SHARE = 1.5, 0.6
"""A layer is named from this ratio on, and suspected once it has grown by this share of that."""
_LEAST_SECONDS, _LEAST_SECONDS_OF_ONE_CALL, _LEAST_SHARE = 0.004, 0.02, 0.005
"""A single call also pays for what a library sets up once."""
_LEAST_BYTES, _NO_BYTES = 32 * 2**20, 2**20
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 6


@dataclass(frozen=True)
class Limits:
    slowdown: float | None = None
    memory: float | None = None

    def of(self, resource: str) -> float | None:
        return {TIME: self.slowdown, MEMORY: self.memory}[resource]

    def are_exceeded_by(self, growth: Growth) -> bool:
        return growth.ratio > (self.of(growth.resource) or math.inf)


@dataclass(frozen=True)
class Growth:
    layer: Layer
    resource: str
    before: float
    after: float
    """In seconds or bytes."""
    skipped_calls: int = 0
    is_clear: bool = False
    """Whether every run of the second side took well more than every run of the first."""
    is_typical: bool = False
    """Whether the middle runs differ too, and not only the best."""
    one_thread: bool = False

    @property
    def ratio(self) -> float:
        return self.after / max(self.before, {TIME: 1e-6, MEMORY: _NO_BYTES}[self.resource])

    @property
    def halfway(self) -> float:
        return self.after / math.sqrt(self.ratio)

    @property
    def module(self) -> str:
        return self.layer[1] or self.layer[0]

    @property
    def name(self) -> str:
        if self.layer[2]:
            return f"{self.module} (backward)"
        return self.module

    def shown(self, amount: float) -> str:
        if self.resource == MEMORY:
            return f"{amount / 1e6:,.0f} MB"
        return f"{amount * 1000:,.1f} ms"

    def __str__(self) -> str:
        return f"{self.name}, from {self.shown(self.before)} to {self.shown(self.after)} ({self.ratio:,.1f} times)"

    def is_inside(self, other: Growth) -> bool:
        (owner, path, is_backward), (their_owner, their_path, their_backward) = self.layer, other.layer
        is_below = path != their_path and (not their_path or path.startswith(f"{their_path}."))
        return (
            is_below and (owner, self.resource) == (their_owner, other.resource) and not (is_backward or their_backward)
        )

    def to_json(self) -> dict[str, Any]:
        amounts = {"before": self.before, "after": self.after, "ratio": self.ratio}
        return {"module": self.module, **amounts, "backward": self.layer[2]}


@dataclass
class Timings:
    """The runs of one side."""

    renamed: Mapping[tuple[str, str], tuple[str, str]] = field(default_factory=dict)
    runs: list[dict[Layer, list[LayerUsage]]] = field(default_factory=list)

    def add(self, usage: Sequence[LayerUsage]) -> Timings:
        calls = collections.defaultdict(list)
        for call in usage:
            name = call.owner, call.module
            calls[(*self.renamed.get(name, name), call.is_backward)].append(call)
        self.runs.append(dict(calls))
        return self

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in self.runs[0] if all(layer in run for run in self.runs)]

    def calls(self, layer: Layer) -> int:
        return min(len(run[layer]) for run in self.runs)

    def amounts(self, layer: Layer, resource: str, skipped: int = 0) -> tuple[float, list[float]]:
        """Give what a layer takes at best, and what it took in each run."""
        if resource == MEMORY:
            peaks = [float(max(call.peak_bytes for call in run[layer])) for run in self.runs]
            return min(peaks), peaks
        seconds = [[call.seconds for call in run[layer][skipped:]] for run in self.runs]
        return sum(map(min, zip(*seconds, strict=False))), list(map(sum, seconds))


def warm_up_calls(before: Timings, after: Timings, layer: Layer) -> int:
    """Count the calls that are left out: the first, which compiles and allocates, where both sides have others."""
    return int(before.calls(layer) == after.calls(layer) > 1)


def _grown(before: Timings, after: Timings, limits: Limits, share: float) -> Iterator[Growth]:
    """Yield what has grown by at least this share of what would be named."""
    theirs = set(after.layers)
    layers = [layer for layer in before.layers if layer in theirs and layer[0] != WHOLE_SCRIPT]
    if not layers and limits != Limits():  # its imports would drown its layers, so only where it has none
        layers = [(WHOLE_SCRIPT, "", False)]
    longest = max((before.amounts(layer, TIME)[0] for layer in layers), default=0)
    for layer in layers:
        skipped = warm_up_calls(before, after, layer)
        least_seconds = _LEAST_SECONDS if skipped else _LEAST_SECONDS_OF_ONE_CALL
        for resource, least in ((TIME, max(least_seconds, _LEAST_SHARE * longest)), (MEMORY, _LEAST_BYTES)):
            (old, olds), (new, news) = (side.amounts(layer, resource, skipped) for side in (before, after))
            enough = min(_NAMED_RATIO, limits.of(resource) or _NAMED_RATIO) - 1
            is_clear = min(news) > (1 + enough / 2) * max(olds)
            is_typical = statistics.median(news) > (1 + enough / 2) * statistics.median(olds)
            growth = Growth(layer, resource, old, new, skipped, is_clear, is_typical)
            if new - old >= share * least and growth.ratio > 1 + share * enough:
                yield growth


def is_comparable(comparison: Comparison) -> bool:
    """Say whether the sides compute on the same kind of device."""
    before, after = (Target.named(side.origin.target) for side in (comparison.before, comparison.after))
    return before.is_gpu == after.is_gpu


def find_growth(
    comparison: Comparison, sides: Sequence[DiffSide], script: Script, limits: Limits, say: Say
) -> list[Growth]:
    """Give the innermost layers that have grown beyond the noise, those that have grown most first."""
    renamed = comparison.after.renamed
    recorded = Timings().add(comparison.before.usage), Timings(renamed).add(comparison.after.usage)
    suspects = {(growth.layer, growth.resource) for growth in _grown(*recorded, limits, _SUSPECT_SHARE)}
    is_gated, timings = limits != Limits(), (Timings(), Timings(renamed))
    if not (suspects or is_gated):
        return []
    # A thread that waits for a core holds up the others for any length of time. One alone can leave its waits out.
    if is_busy := os.getloadavg()[0] > usable_cores():
        say("the machine is busy, so the layers are timed on one thread")
    for number in range(1, _MOST_ROUNDS + 1):
        say(f"timing both sides, round {number}")
        for index in (number % 2, 1 - number % 2):
            timings[index].add(sides[index].time(script, one_thread=is_busy))
        before = timings[0]
        if not is_busy:  # with its recorded run, or one slow run of the first side would clear a suspect
            before = Timings(runs=[*recorded[0].runs, *timings[0].runs])
        found = [
            growth
            for growth in _grown(before, timings[1], limits, _SUSPECT_SHARE)
            if is_gated or (growth.layer, growth.resource) in suspects
        ]
        if not found and number > (is_gated or is_busy):
            return []
        if number >= _LEAST_ROUNDS and all(growth.is_clear for growth in found):
            break
    named = [growth for growth in _grown(*timings, limits, 1) if growth.is_clear or growth.is_typical]
    named = [growth for growth in named if growth.is_clear or growth.ratio >= _NAMED_RATIO]
    innermost = [replace(growth, one_thread=is_busy) for growth in named if not _is_explained(growth, named)]
    return sorted(innermost, key=lambda growth: growth.before - growth.after)


def _is_explained(growth: Growth, named: Sequence[Growth]) -> bool:
    """Say whether the layers inside this one account for most of its growth."""
    inside = [other for other in named if other.is_inside(growth)]
    outermost = [other for other in inside if not any(map(other.is_inside, inside))]
    return 2 * sum(other.after - other.before for other in outermost) >= growth.after - growth.before
