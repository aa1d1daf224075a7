"""Decides which runs a comparison needs, makes them, and reaches a verdict.

Two sides that agree to five digits need one run each. Otherwise the first side runs again: as it is, to find its
clocks, and with rounding errors added, until either these explain every error, or it is clear that they do not.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.commands.diff.comparison import (
    Comparison,
    Distances,
    Judged,
    add_noise,
    are_a_few_parameters,
    clocks_in,
    is_only_rounding,
    self_difference,
)
from harness.commands.diff.distances import Noise
from harness.commands.diff.pairing import paired
from harness.commands.diff.recordings import Gap, Key, Origin, Recording
from harness.commands.diff.sides import DiffSide, Script
from harness.commands.diff.stored_values import abridged
from harness.common.errors import NotRun
from harness.common.records import activity, recording
from harness.common.records.recording import Value
from harness.stacks.prepare import Say

EQUAL, DIFFERENT, UNSTEADY, FAILED, NO_ANSWER = "equal", "different", "differs-from-itself", "failed", "not-run"
_PERTURBATIONS = (1, -1, 2, -2, 3, -3, 4, -4)
_PERTURBATIONS_SAVED = 2
"""With one, a healthy zipformer departed from its baseline in 1 to 3 seeds of 12, and with its opposite too in none."""
_WORTH_A_REPEAT = 1e-4
"""An error above this is put down to rounding only once the script is known to repeat itself."""
_SHARE_OF_A_DEPARTURE = 0.01


@dataclass
class Reference:
    """The first side's values, and how far they move under rounding. A baseline has no side left to run."""

    recording: Recording
    script: Script
    side: DiffSide | None = None
    noise: dict[Key, Noise] = field(default_factory=dict)
    perturbed_runs: int = 0
    is_repeated: bool = False
    unsteady: Judged | None = None
    """Where it differs from itself."""
    why_unmeasured: str | None = None
    saved_ignores: tuple[str, ...] = ()

    @classmethod
    def record(cls, side: DiffSide, script: Script, say: Say, *, is_timed: bool = True) -> Reference:
        return cls(_record(side, script, say, is_timed=is_timed), script, side)

    def compare(self, other: Recording, tolerance: float | None = None) -> Comparison:
        if not self.side:
            other = dataclasses.replace(other, values=list(map(abridged, other.values)))
        return Comparison(self.recording, paired(self.recording, other), self.noise, tolerance)

    def perturb(self, say: Say, in_doubt: Collection[Key] = (), *, skews_clocks: bool = False) -> Distances | None:
        """Make one more run with rounding errors added, if there is one left to make, and give how far it moved."""
        if not self.side or activity.USED_TORCH not in self.recording.facts:
            return None
        if self.perturbed_runs == len(_PERTURBATIONS) or self.why_unmeasured:
            return None
        say(f"running {self.recording.origin} with rounding errors added, to measure the tolerance")
        settings = {"perturbation": _PERTURBATIONS[self.perturbed_runs], "skews_clocks": skews_clocks}
        perturbed = self._record_as_far_as(in_doubt, settings)
        if perturbed.failure:
            self.why_unmeasured = f"with rounding errors added the script failed: {perturbed.failure.reason}"
            return None
        self.perturbed_runs += 1
        distances = self.compare(perturbed).distances
        add_noise(self.noise, distances)
        return distances

    def _record_as_far_as(self, in_doubt: Collection[Key], settings: dict[str, Any]) -> Recording:
        """Record nothing after the last value in doubt, since more noise cannot make a value depart."""
        assert self.side
        places = {key: place for place, key in enumerate(self.recording.by_key, 1)}
        last = max((places.get(key, math.inf) for key in in_doubt), default=math.inf)
        if last >= len(places) or self.script.ignored:  # what is ignored has no place here, and would take one there
            return self.side.record(self.script, **settings)
        most = min(int(last) + len(self.recording.draws), recording.MOST_VALUES)
        found = self.side.record(self.script, most_values=most, **settings)
        if activity.CUT_SHORT not in found.facts:
            return found
        if not all(key in found.by_key for key in in_doubt):
            return self.side.record(self.script, **settings)
        # The outermost calls go on being recorded, and would be paired with inner ones of the same module.
        kept = [
            value
            for key, value in found.by_key.items()
            if places.get(key, math.inf) <= last or key[1] in recording.RESULTS
        ]
        return dataclasses.replace(found, values=kept)

    def repeat(self, tolerance: float | None, say: Say) -> bool:
        """Run the script again as it is, to find its clocks and where it differs from itself. Do so only once."""
        if not self.side or self.is_repeated:
            return False
        again = self.compare(_run_again(self.side, self.script, self.recording.origin, say), tolerance)
        self.is_repeated, self.unsteady = True, self_difference(again)
        self._learn_from(again.distances)
        return True

    def _learn_from(self, repeat: Distances) -> None:
        add_noise(self.noise, repeat)
        for key, places in clocks_in(repeat).items():
            self.noise[key].clocks = places


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reference: Reference
    comparison: Comparison | None = None
    """None if there was no second side, as when saving, or if the first side failed."""
    unsteady: tuple[Origin, Judged] | None = None
    """The side that differs from itself, and where."""
    gaps: list[Gap] = field(default_factory=list)
    narrowed: Judged | None = None
    """The first value to depart inside a compiled module."""

    def with_gap(self, gap: Gap) -> Verdict:
        outcome = self.outcome
        if outcome == EQUAL:
            outcome = _equal_unless([gap])
        return dataclasses.replace(self, outcome=outcome, gaps=[*self.gaps, gap])


def make_reference(side: DiffSide, script: Script, say: Say) -> Verdict:
    """Measure all that a later comparison needs, for a baseline."""
    reference = Reference.record(side, script, say, is_timed=False)
    own = reference.recording
    if own.failure:
        return Verdict(FAILED, reference)
    _require_values(own.values)
    for _ in range(_PERTURBATIONS_SAVED):
        moved = reference.perturb(say, skews_clocks=not reference.is_repeated)
        if not (moved and is_only_rounding(moved)):
            reference.repeat(None, say)
        if reference.unsteady:
            return Verdict(UNSTEADY, reference, unsteady=(own.origin, reference.unsteady))
    gaps = [*_gaps(reference, Comparison(own, own)), *_unmeasured(reference)]
    return Verdict(_equal_unless(gaps), reference, gaps=gaps)


def judge(reference: Reference, side: DiffSide, tolerance: float | None, say: Say) -> Verdict:
    """Run the second side, and compare it with the reference."""
    if reference.recording.failure:
        return Verdict(FAILED, reference)
    after = _record(side, reference.script, say, is_timed=bool(reference.side))
    comparison = reference.compare(after, tolerance)
    if not after.failure:
        comparison = _with_enough_noise(comparison, reference, side, say)
        if _needs_a_repeat(comparison, reference.perturbed_runs) and reference.repeat(tolerance, say):
            comparison = comparison.with_noise(reference.noise)
    gaps = list(_gaps(reference, comparison))
    if reference.unsteady:
        return _unsteady(
            Verdict(UNSTEADY, reference, comparison, (reference.recording.origin, reference.unsteady), gaps)
        )
    if after.failure:
        return Verdict(DIFFERENT, reference, comparison, gaps=gaps)
    first = comparison.first_departure
    if not first:
        _require_values([judged.value for judged in comparison.judged.values()], gaps)
        return Verdict(_equal_unless(gaps), reference, comparison, gaps=gaps)

    again = paired(after, _run_again(side, reference.script, after.origin, say))
    if place := self_difference(Comparison(after, again, tolerance=tolerance)):
        return _unsteady(Verdict(UNSTEADY, reference, comparison, (after.origin, place), gaps))
    if doubts := list(_doubts(reference, comparison, first)):
        return Verdict(NO_ANSWER, reference, comparison, gaps=[*doubts, *gaps])
    return Verdict(DIFFERENT, reference, comparison, gaps=gaps, narrowed=_narrowed(reference, comparison, side, say))


def _equal_unless(gaps: list[Gap]) -> str:
    if any(gap.prevents_verdict for gap in gaps):
        return NO_ANSWER
    return EQUAL


def _gaps(reference: Reference, comparison: Comparison) -> Iterator[Gap]:
    script = reference.script
    for pattern in dict.fromkeys(script.ignored):
        if pattern in reference.saved_ignores:
            yield Gap(pattern, "the baseline was saved with --ignore of it")
        else:
            yield Gap(pattern, "--ignore leaves it out")
    found = {value.owner for side in (comparison.before, comparison.after) for value in side.values}
    for metric in script.metrics:
        if metric.pattern not in found and not script.ignores_name(metric.pattern):
            yield Gap(f"--metric {metric.pattern}", "it found no number", prevents_verdict=True)
    yield from (gap for gap in comparison.gaps if not script.ignores_name(gap.name))


def _unmeasured(reference: Reference) -> Iterator[Gap]:
    if reference.why_unmeasured:
        yield Gap("the tolerance", f"it cannot be measured, since {reference.why_unmeasured}", prevents_verdict=True)


def _doubts(reference: Reference, comparison: Comparison, first: Judged) -> Iterator[Gap]:
    """Say why a departure may be no difference."""
    if first.ruling.error < 1:
        yield from _unmeasured(reference)
    is_drawn = any(activity.COMPILED_DRAW in side.facts for side in (comparison.before, comparison.after))
    if is_drawn and first.value.role != recording.WEIGHT:
        reason = "it draws random numbers, which cannot be made the same on both sides; turn its dropout off"
        yield Gap("compiled code", reason, prevents_verdict=True)


def _record(side: DiffSide, script: Script, say: Say, *, is_timed: bool) -> Recording:
    """Record a side. A failure counts only if the script also fails with nothing recorded."""
    say(f"running {side}")
    found = side.record(script, is_timed=is_timed)
    if found.failure and not side.inject:
        say("it failed; running again with nothing recorded, in case the recording was the cause")
        if not side.fails_unrecorded(script):
            raise NotRun(f"on {found.origin} the script failed only while it was recorded: {found.failure.reason}")
    return found


def _run_again(side: DiffSide, script: Script, origin: Origin, say: Say) -> Recording:
    say(f"running {origin} again, to see whether the script repeats itself")
    again = side.record(script, skews_clocks=True)
    if again.failure:
        raise NotRun(
            f"the script ran once on {origin}, and failed the next time: {again.failure.reason}. "
            "If it keeps state between runs, have it write under {tmp}"
        )
    return again


def _require_values(values: list[Value], gaps: list[Gap] | None = None) -> None:
    if any(map(_is_substantial, values)) or any(gap.prevents_verdict for gap in gaps or ()):
        return
    raise NotRun(
        "there is nothing to compare: the script called no torch module, made no lattice, "
        "wrote no file, and printed no number"
    )


def _is_substantial(value: Value) -> bool:
    if value.role != recording.PRINTED:
        return True
    return value.form == recording.TEXT and any(character.isdigit() for line in value.text or () for character in line)


def _before_departure(comparison: Comparison) -> Iterator[Judged]:
    return itertools.takewhile(lambda judged: not judged.departs, comparison.judged.values())


def _with_enough_noise(comparison: Comparison, reference: Reference, side: DiffSide, say: Say) -> Comparison:
    """Add runs until nothing departs, or the first departure has stayed where it is through enough of them."""
    survived, tips = 0, iter(_PERTURBATIONS)
    while (first := comparison.first_departure) and not reference.unsteady:
        may_be_a_clock = first.value.role in recording.RESULTS and first.value.form not in _TENSORS
        if may_be_a_clock and reference.repeat(comparison.tolerance, say):
            comparison = comparison.with_noise(reference.noise)
            continue
        if comparison.tolerance is not None or survived >= _runs_needed(comparison, first):
            break
        if reference.perturb(say, {key for key, judged in comparison.judged.items() if judged.departs}):
            comparison = comparison.with_noise(reference.noise)
        elif not reference.side and _may_be_a_tie(comparison, first) and (seed := next(tips, 0)):
            # A baseline has seen few ties. If this is one, rounding tips it back, and that widens no tolerance.
            say(f"running {side} with rounding errors added, in case the difference comes from a near tie")
            comparison = comparison.with_nearer(
                reference.compare(side.record(reference.script, perturbation=seed)).after
            )
        else:
            break
        if not comparison.judged[first.key].departs:  # the count starts again for the next departure
            survived = 0
        survived += 1
    return comparison


_TENSORS = (recording.TENSOR, recording.CHECKPOINTED)


def _may_be_a_tie(comparison: Comparison, first: Judged) -> bool:
    """Say whether a departure may come from a choice that is close, such as an argmax or the side of a ReLU."""
    if activity.USED_TORCH not in comparison.after.facts:
        return False
    so_far = (first, *_before_departure(comparison))
    is_discrete = first.ruling.error == 1 or first.value.role in recording.RESULTS
    return is_discrete or any(judged.value.role in recording.GRADIENTS for judged in so_far)


def _runs_needed(comparison: Comparison, first: Judged) -> int:
    """One pair of opposite errors is enough for a first forward pass. A tie tips only in some runs."""
    if _may_be_a_tie(comparison, first):
        return 4
    return 2


def _needs_a_repeat(comparison: Comparison, perturbed_runs: int) -> bool:
    """Say whether to run the first side again, to see whether it repeats itself.

    The perturbed runs cannot tell rounding from the script's own randomness, and would excuse both.
    """
    if not perturbed_runs:
        return bool(comparison.first_departure)
    roles = [judged.value.role for judged in _before_departure(comparison) if judged.ruling.error > _WORTH_A_REPEAT]
    return not are_a_few_parameters(roles, len(comparison.judged))


def _unsteady(verdict: Verdict) -> Verdict:
    """Judge a script that differs from itself. The sides still differ if they part before that begins."""
    assert verdict.comparison
    assert verdict.unsteady
    judged, place = verdict.comparison.judged, verdict.unsteady[1]
    earlier = itertools.takewhile(lambda value: value.key != place.key, judged.values())
    if place.key in judged and any(value.departs for value in earlier):
        return dataclasses.replace(verdict, outcome=DIFFERENT)
    return verdict


def _narrowed(reference: Reference, comparison: Comparison, side: DiffSide, say: Say) -> Judged | None:
    """Find the module inside a compiled one at which a departure of its output begins."""
    first = comparison.first_departure
    if not first or first.value.role != recording.OUTPUT:
        return None
    opened = []
    for runnable, known in ((reference.side, comparison.before), (side, comparison.after)):
        if runnable and activity.COMPILED in known.facts:
            say(f"running {runnable} again, with the outputs inside its compiled modules")
            known = runnable.record(reference.script, opens_compiled=True)
        opened.append(known)
    inside = Comparison(opened[0], paired(*opened), reference.noise, comparison.tolerance)
    for judged in inside.judged.values():
        if judged.key == first.key:
            break
        is_on_both_sides = judged.key in inside.before.by_key and judged.key in inside.after.by_key
        if judged.departs and is_on_both_sides and judged.ruling.error > _SHARE_OF_A_DEPARTURE * first.ruling.error:
            return judged
    return None
