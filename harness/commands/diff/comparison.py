"""Sets two recordings side by side: what departs, what is only rounding, and what could not be compared."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness.commands.compare.text import DECIMAL
from harness.commands.diff.distances import Distance, Noise, Ruling, Unlike, array_distance
from harness.commands.diff.file_values import ITS_BYTES, ITS_NAME
from harness.commands.diff.recordings import Gap, Key, Recording
from harness.commands.diff.text_distance import TextDistance, aliases_of
from harness.commands.diff.tree_values import UNSET
from harness.common.records import activity, recording
from harness.common.records.recording import Value

_SUDDEN = 1e-4
"""Where two runs of one side first differ by more than this, the cause is not the order of a sum."""
_STEEPEST_GROWTH = 10
_FEW = 0.005
"""The share of all values that counts as a few."""
_PARAMETERS = {recording.WEIGHT_GRADIENT, recording.UPDATED_WEIGHT}
_BY_CALL = (*recording.ACTIVATIONS, recording.WEIGHT_GRADIENT, recording.BUFFER, recording.LATTICE)
"""The roles of which there is a value for each call of the model."""


@dataclass(frozen=True)
class Judged:
    value: Value
    occurrence: int
    ruling: Ruling

    @property
    def key(self) -> Key:
        return (*self.value.name, self.occurrence)

    @property
    def departs(self) -> bool:
        return self.ruling.departs


def shown_name(value: Value) -> str:
    if value.role not in recording.RESULTS:
        return value.module or value.owner
    if value.part and value.part not in (ITS_BYTES, ITS_NAME):
        return f"{value.owner}:{value.part}"
    return value.owner


class Distances:
    """Pairs the values of two recordings, and measures each pair."""

    def __init__(self, before: Recording, after: Recording) -> None:
        self._before, self._after, self._aliases = before, after, aliases_of(before, after)
        self._called_otherwise = _models_called_otherwise(before, after)
        self.by_key: dict[Key, Distance] = {}
        """In the order of computing."""
        self.left_out: dict[Gap, None] = {}
        """A gap among these prevents a verdict only where no result shows what became of it."""
        self.exports_that_differ: list[str] = []
        for key, value in {**after.by_key, **before.by_key}.items():
            self._add(key, after.by_key.get(key, value))

    def _add(self, key: Key, value: Value) -> None:
        old, new = self._before.by_key.get(key), self._after.by_key.get(key)
        if value.role in _BY_CALL and value.owner in self._called_otherwise:
            self._leave_out(value.owner, "the two commands call it differently", needs_results=True)
        elif self._is_excused(value, old, new):
            return
        elif old is None:
            self.by_key[key] = Unlike("it is only on the second side")
        elif new is None:
            self.by_key[key] = Unlike("it is only on the first side")
        elif new.form == recording.EXPORT:
            if old.sketch != new.sketch:
                self.exports_that_differ.append(value.owner)
        elif old.is_optional and new.is_optional and [UNSET] in (old.text, new.text) and (old.sketch or new.sketch):
            self._leave_out(shown_name(value), "bookkeeping that only one side sets")
        elif distance := self._distance(old, new):
            self.by_key[key] = distance
        else:
            self._leave_out(shown_name(value), "its input has another shape; its output was compared")

    def _is_excused(self, value: Value, old: Value | None, new: Value | None) -> bool:
        """Say whether one side may lack this value, or others of its name."""
        if (old is None and _has_stopped(self._before, value)) or (new is None and _has_stopped(self._after, value)):
            return True
        return self._before.counts[value.name] != self._after.counts[value.name] and self._is_dispensable(value)

    def _distance(self, old: Value, new: Value) -> Distance | None:
        if old.text is not None and new.text is not None:
            return TextDistance(old, new, self._aliases)
        if old.sketch and new.sketch:
            return array_distance(old, new)
        return Unlike("it is text on one side, and numbers on the other")

    def _leave_out(self, name: str, reason: str, *, needs_results: bool = False) -> None:
        self.left_out[Gap(name, reason, needs_results)] = None

    def _is_dispensable(self, value: Value) -> bool:
        """Say whether one side may have fewer values of this name without having computed less, and note the gap."""
        lacking, having = sorted((self._before, self._after), key=lambda side: side.counts[value.name])
        if _has_stopped(lacking, value):
            return False
        side = "first" if having is self._before else "second"
        is_inner = value.caller is not None and value.role in recording.ACTIVATIONS
        if is_inner and activity.COMPILED in lacking.facts:
            self._leave_out(shown_name(value), "it is compiled; what its caller gives, and its weights, were compared")
        elif value.role in (*recording.ACTIVATIONS, recording.BUFFER) and activity.COMPILED_FUNCTION in lacking.facts:
            self._leave_out(value.owner, "a compiled function calls it", needs_results=True)
        elif value.role == recording.FILE and self._is_export_of_one_command(value, having):
            self._leave_out(value.owner, f"only the {side} command exports it")
        elif is_inner and value.role in recording.GRADIENTS:
            if self._before.counts[_output_name(value)] == self._after.counts[_output_name(value)]:
                self._leave_out(shown_name(value), f"the {side} side passes more gradients through it")
        elif not having.by_key[(*value.name, having.counts[value.name] - 1)].is_optional:
            return False
        elif is_inner:
            self._leave_out(shown_name(value), f"the {side} side calls it more; what its caller gives was compared")
        elif value.role in recording.RESULTS:
            self._leave_out(shown_name(value), f"bookkeeping that only the {side} side has")
        else:
            self._leave_out(shown_name(value), f"only the {side} side has its {value.role} {value.part}")
        return True

    def _is_export_of_one_command(self, value: Value, having: Recording) -> bool:
        contents = having.by_key.get(("", recording.FILE, value.owner, "", ITS_BYTES, 0))
        return self._before.command != self._after.command and bool(contents and contents.form == recording.EXPORT)


def _has_stopped(side: Recording, value: Value) -> bool:
    return bool(side.failure) or (activity.CUT_SHORT in side.facts and value.role not in recording.RESULTS)


def _output_name(value: Value) -> tuple[str, ...]:
    return value.process, recording.OUTPUT, value.owner, value.module, "0"


def _models_called_otherwise(before: Recording, after: Recording) -> set[str]:
    """Name the models that two commands do not give inputs of the same shapes, as when one goes chunk by chunk."""
    if before.command == after.command or any(activity.COMPILED_FUNCTION in side.facts for side in (before, after)):
        return set()
    calls: list[dict[str, list[object]]] = [{}, {}]
    for by_model, side in zip(calls, (before, after), strict=True):
        for value in side.values:
            if value.role in (recording.INPUT, recording.LATTICE) and value.caller is None and value.sketch:
                by_model.setdefault(value.owner, []).append((value.module, value.sketch.shape))
    return {model for model in calls[0].keys() | calls[1].keys() if calls[0].get(model) != calls[1].get(model)}


@dataclass(frozen=True)
class Comparison:
    before: Recording
    after: Recording
    """With the names that its modules and files have in ``before``."""
    noise: dict[Key, Noise] = field(default_factory=dict)
    """Measured on the first side alone, so that a fault cannot widen its own tolerance."""
    tolerance: float | None = None
    """The user's ``--tolerance``, which replaces every measured one."""

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.before, self.after)

    @cached_property
    def judged(self) -> dict[Key, Judged]:
        found, quiet = {}, Noise()
        for key, distance in self.distances.by_key.items():
            value = self.after.by_key.get(key) or self.before.by_key[key]
            found[key] = Judged(value, key[-1], distance.judge(self.noise.get(key, quiet), self.tolerance))
        return found

    def with_noise(self, noise: dict[Key, Noise]) -> Comparison:
        judged_anew = dataclasses.replace(self, noise=noise)
        vars(judged_anew)["distances"] = self.distances
        return judged_anew

    def with_nearer(self, other: Recording) -> Comparison:
        """Where a value departs and that of another run of the second side does not, take that one."""
        nearer = dataclasses.replace(self, after=other).judged
        judged_anew = self.with_noise(self.noise)
        vars(judged_anew)["judged"] = dict(self.judged)
        for key, judged in self.judged.items():
            if judged.departs and key in nearer and not nearer[key].departs:
                judged_anew.judged[key] = nearer[key]
        return judged_anew

    @property
    def first_departure(self) -> Judged | None:
        return next((judged for judged in self.judged.values() if judged.departs), None)

    @cached_property
    def gaps(self) -> list[Gap]:
        return list(dict.fromkeys(self._gaps()))

    def _gaps(self) -> Iterator[Gap]:
        yield from (gap for side in (self.before, self.after) for gap in side.gaps)
        if any(activity.CUT_SHORT in side.facts for side in (self.before, self.after)):
            reason = f"a process computed more than {recording.MOST_VALUES:,} values; run fewer steps"
            yield Gap("the later steps", reason, prevents_verdict=True)
        values = [judged.value for judged in self.judged.values() if not judged.ruling.is_unmeasurable]
        has_results = any(map(_shows_the_models_work, values))
        for gap in self.distances.left_out:
            yield dataclasses.replace(gap, prevents_verdict=gap.prevents_verdict and not has_results)
        sides = self.before.values + self.after.values
        if activity.USED_TORCH in self.after.facts and all(value.role in recording.RESULTS for value in sides):
            yield Gap("torch's modules", "no call of one was recorded", prevents_verdict=not has_results)
        for name in self.distances.exports_that_differ:
            if any(value.owner == name and value.part.startswith("output") for value in values):
                yield Gap(name, "its bytes differ; what it computes was compared")
            else:
                yield Gap(name, "its bytes differ, and it did not run on both sides", prevents_verdict=True)
        for judged in self.judged.values():
            if judged.ruling.is_unmeasurable:
                reason = f"{judged.ruling.reason}, but rounding changes that too, so its tolerance cannot be measured"
                is_result = judged.value.role in recording.RESULTS
                yield Gap(shown_name(judged.value), reason, prevents_verdict=is_result or not has_results)
            elif judged.ruling.excuse:
                yield Gap(shown_name(judged.value), judged.ruling.excuse)


def _shows_the_models_work(value: Value) -> bool:
    """Say whether a value is a result of computing, where a file of settings is not."""
    if value.role in (recording.METRIC, recording.LATTICE, recording.WEIGHT_GRADIENT, recording.UPDATED_WEIGHT):
        return True
    if value.form == recording.TEXT and value.part in ("", "other programs"):
        return any(map(DECIMAL.search, value.text or ()))
    return value.form in (recording.TENSOR, recording.CHECKPOINTED, recording.TRANSCRIPT)


def add_noise(noise: dict[Key, Noise], distances: Distances) -> None:
    for key, distance in distances.by_key.items():
        if not distance.is_zero:
            distance.add_to(noise.setdefault(key, Noise()))


def clocks_in(repeat: Distances) -> dict[Key, set[str]]:
    """Find the clocks and paths in two plain runs: what differs far more than the layers do."""
    sizes = [distance.size for key, distance in repeat.by_key.items() if key[1] == recording.OUTPUT]
    jitter = 10 * max(sizes, default=0)
    return {key: places for key, distance in repeat.by_key.items() if (places := distance.clocks(min(jitter, 0.5)))}


def is_only_rounding(perturbed: Distances) -> bool:
    """Say whether a run with rounding errors added shows no sign of a clock, or of the script's own randomness.

    Rounding errors grow from layer to layer, where those others are large from their start. So is a tie that has
    tipped, and only a plain repeat can tell it from them.
    """
    largest, sudden = 0.0, []
    for (_, role, *_), distance in perturbed.by_key.items():
        if role in recording.RESULTS:
            if distance.size > _SUDDEN or distance.may_be_a_later_time:
                return False
        elif distance.size > max(_SUDDEN, _STEEPEST_GROWTH * largest) or distance.flips:
            sudden.append(role)
        elif role not in _PARAMETERS:
            largest = max(largest, distance.size)
    return are_a_few_parameters(sudden, len(perturbed.by_key))


def are_a_few_parameters(roles: Sequence[str], total: int) -> bool:
    """Say whether the values with large errors are only such as most models have: gradients whose sums cancel."""
    return set(roles) <= _PARAMETERS and len(roles) <= _FEW * total


def self_difference(repeat: Comparison) -> Judged | None:
    """Find where two runs of one side differ by more than their clocks and the order of their sums can explain.

    Threads and atomic additions make an error that begins in the last digits of a layer, and may then grow to any
    size. A clock or an unseeded generator makes one that is large from its start.
    """
    clocks = {key: Noise(clocks=places) for key, places in clocks_in(repeat.distances).items()}
    for judged in repeat.with_noise(clocks).judged.values():
        error = judged.ruling.error
        if judged.departs and (repeat.tolerance is not None or error > _SUDDEN or judged.ruling.words):
            return judged
        if error and repeat.tolerance is None and judged.value.role not in recording.RESULTS:
            return None
    return None
