"""Measures how far one value is from its reference, and how much of that the noise of the reference excuses.

An excuse is local. It is for the element or the word that rounding was seen to move, or, where only a sketch is
kept, for about as many elements.
"""

from __future__ import annotations

import abc
import math
from dataclasses import dataclass, field

import numpy as np

from harness.commands.compare.transcripts import WordDiff
from harness.common.compare.relative_error import element_errors, relative_error, relative_errors
from harness.common.compare.sketch import Sketch
from harness.common.records import recording
from harness.common.records.recording import Value

LEAST_TOLERANCE = 1e-5
"""No error below this is a difference, however little a script moves under rounding. ``compare`` allows the same."""
_HALF_PRECISIONS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
_MARGIN = 4
"""A tolerance is this many times the most that rounding was seen to do."""
_FEW_ELEMENTS = 7
"""A value of about this size or less may by chance hardly move in a few runs, and gets a wider margin."""
_MOST_FOR_CHANCE = 1e-3
_LEAST_SCALE_TOLERANCE, _SCALE_SHARE = 1e-4, 1 / 32
_EXPLOSION = 1e6
A_MOMENT = 0.1
"""In seconds. No script that imports torch runs twice within it."""
CLOCK = "what differs between two runs of one side, as a clock or a path does"


@dataclass
class Noise:
    """The most that one value has moved in other runs of the first side."""

    size: float = 0.0
    scale: float = 0.0
    lines: set[str] = field(default_factory=set)
    """Lines in which any word may change. Only baselines of format 1 have these."""
    flips: float = 0.0
    """About how many integers changed, or elements became a NaN, an infinity or a mask."""
    is_unmeasurable: bool = False
    """Its shape changed, or it went missing."""
    words: dict[str, float] = field(default_factory=dict)
    """The error of each word or number of a text, by its place."""
    clocks: set[str] = field(default_factory=set)
    """The places that differ between two plain runs, as clocks and paths do."""
    elements: np.ndarray | None = None


@dataclass(frozen=True)
class Ruling:
    error: float
    """It is 1 where the two cannot be subtracted."""
    tolerance: float
    departs: bool
    reason: str = ""
    words: WordDiff | None = None
    """The lines of a text that depart."""
    excuse: str = ""
    """Why a difference in it does not count."""
    is_unmeasurable: bool = False
    is_explosion: bool = False
    is_transcript: bool = False


class Distance(abc.ABC):
    size: float
    flips: float = 0.0

    @property
    def is_zero(self) -> bool:
        return not (self.size or self.flips)

    @property
    def may_be_a_later_time(self) -> bool:
        """Whether a number has moved by a moment. Beside the size of a timestamp, that looks like rounding."""
        return False

    @abc.abstractmethod
    def add_to(self, noise: Noise) -> None: ...

    @abc.abstractmethod
    def judge(self, noise: Noise, tolerance: float | None) -> Ruling:
        """``tolerance`` is the user's, which replaces every measured one."""

    def clocks(self, jitter: float) -> set[str]:
        """Of two plain runs, whose layers are ``jitter`` apart, give the places that hold a clock or a path."""
        return set()


def allowed_for_number(noise: np.ndarray | float) -> np.ndarray:
    """Give the tolerance of a single number. The wider margin is for chance, and not for a jump such as a tie makes."""
    return np.asarray(_MARGIN * noise + np.minimum(_MARGIN * _FEW_ELEMENTS * noise, _MOST_FOR_CHANCE))


@dataclass
class Unlike(Distance):
    """The two cannot be subtracted."""

    reason: str
    is_explosion: bool = False
    """One is huge beside the other. That is never rounding, however far the first side moves by itself."""
    is_librarys_bytes: bool = False
    size = 1.0

    def add_to(self, noise: Noise) -> None:
        noise.is_unmeasurable = True

    def clocks(self, jitter: float) -> set[str]:
        if self.is_librarys_bytes:  # such as TensorBoard's events
            return {"all"}
        return set()

    def judge(self, noise: Noise, tolerance: float | None) -> Ruling:
        if self.is_librarys_bytes and noise.clocks:
            return Ruling(0, 0, False, excuse="its format is unknown, and it differs between two runs of one side")
        if noise.is_unmeasurable and tolerance is None and not self.is_explosion:
            return Ruling(1, 1, False, self.reason, is_unmeasurable=True)
        return Ruling(1, tolerance or LEAST_TOLERANCE, True, self.reason, is_explosion=self.is_explosion)


@dataclass
class SketchDistance(Distance):
    old: Sketch
    new: Sketch

    def __post_init__(self) -> None:
        old, new = self.old, self.new
        self.size = self.scale = self.flips = 0.0
        """The norm of the difference, and the change of the norm. A ReLU that flips hardly moves the second."""
        if old.checksum != new.checksum and old.is_float == new.is_float:
            self.flips = _flips(old, new)
        if old.is_float or new.is_float:
            self._measure((old.norm, old.sums), (new.norm, new.sums))
        if old.small or new.small:
            self._measure(old.small or (old.norm, old.sums), new.small or (new.norm, new.sums))

    def _measure(self, old: tuple[float, list[float]], new: tuple[float, list[float]]) -> None:
        norm = max(old[0], new[0])
        if norm and old[1] != new[1]:
            self.scale = max(self.scale, relative_error(old[0], new[0]))
            self.size = max(self.size, self.scale, math.dist(old[1], new[1]) / norm)

    def add_to(self, noise: Noise) -> None:
        noise.size, noise.scale = max(noise.size, self.size), max(noise.scale, self.scale)
        noise.flips = max(noise.flips, self.flips)

    def judge(self, noise: Noise, tolerance: float | None) -> Ruling:
        count = max(1, self.old.size)
        if self.flips == math.inf:
            return Unlike(self._exact_difference()).judge(noise, tolerance)
        most_flips = min(_MARGIN * (noise.flips + 1), max(2 * noise.flips, count / _MARGIN)) * bool(noise.flips)
        if self.flips and (tolerance is not None or self.flips > most_flips):
            return Ruling(1, tolerance or LEAST_TOLERANCE, True, self._exact_difference())
        if tolerance is not None:
            return Ruling(self.size, tolerance, self.size > tolerance, self._inexact_difference())
        least = _HALF_PRECISIONS.get(self.old.dtype, LEAST_TOLERANCE)
        tolerance = max(
            least, _MARGIN * noise.size + float(allowed_for_number(noise.size) - _MARGIN * noise.size) / count
        )
        share = max(_SCALE_SHARE, 2 / math.sqrt(count))  # scatter changes the norm by about one over that root
        scale_tolerance = max(least, _LEAST_SCALE_TOLERANCE, _MARGIN * noise.scale, share * tolerance)
        if self.size <= tolerance and self.scale > scale_tolerance:
            return Ruling(self.size, scale_tolerance, True, self._inexact_difference())
        return Ruling(self.size, tolerance, self.size > tolerance, self._inexact_difference())

    def _exact_difference(self) -> str:
        if self.old.is_float:
            return "its NaNs, infinities or masks are in other places"
        if self.old.size == 1:
            return f"it was {self.old.sums[0]:.0f}, and is {self.new.sums[0]:.0f}"
        return "its integers differ"

    def _inexact_difference(self) -> str:
        if self.old.dtype != self.new.dtype:
            return f"its type was {self.old.dtype}, and is {self.new.dtype}"
        if self.old.size == 1 and self.size:
            return f"it was {self.old.sums[0]:.8g}, and is {self.new.sums[0]:.8g}"
        return ""


def _flips(old: Sketch, new: Sketch) -> float:
    """Estimate how many elements differ in what must match exactly."""
    if old.marks is None or new.marks is None:
        return math.inf
    if not old.is_float and old.size <= len(old.sums):
        return max(1, sum(before != after for before, after in zip(old.sums, new.sums, strict=True)))
    zeros = [0.0] * len(old.sums)
    return max(1, math.dist(old.marks or zeros, new.marks or zeros) ** 2)


@dataclass
class ElementDistance(Distance):
    """Two arrays, each element measured as ``compare`` measures it."""

    old: Value
    new: Value
    overall: SketchDistance

    def __post_init__(self) -> None:
        old, new = self.old.array.ravel(), self.new.array.ravel()
        if old.dtype.kind == "c":
            old, new = (np.stack([array.real, array.imag], -1).ravel() for array in (old, new))
        self._old, self._new = old, new
        self._is_exact = "f" not in (old.dtype.kind, new.dtype.kind)
        if self._is_exact and self.old.form != recording.NUMBERS:
            errors = np.where(old == new, 0, np.inf)
        elif self.old.form == recording.NUMBERS:  # they need not be of one kind, and so have no neighbours
            errors = np.maximum(relative_errors(old, new, 0), 1e-30 * (self._is_exact & (old != new)))
        else:
            errors = element_errors(old, new)
        self.errors = errors.astype(np.float32)
        self.size = min(1.0, float(errors.max(initial=0)))

    def add_to(self, noise: Noise) -> None:
        self.overall.add_to(noise)
        if noise.elements is None:
            noise.elements = self.errors
        else:
            noise.elements = np.maximum(noise.elements, self.errors)

    @property
    def may_be_a_later_time(self) -> bool:
        moved = np.flatnonzero(self.errors)
        return self.old.form == recording.NUMBERS and not np.allclose(self._old[moved], self._new[moved], 0, A_MOMENT)

    def clocks(self, jitter: float) -> set[str]:
        if self.old.form != recording.NUMBERS:
            return set()
        return set(map(str, np.flatnonzero(self.errors > jitter)))

    def judge(self, noise: Noise, tolerance: float | None) -> Ruling:
        errors, excuse = self.errors, ""
        if noise.clocks:
            errors, excuse = errors.copy(), CLOCK
            errors[list(map(int, noise.clocks))] = 0
        allowed = np.broadcast_to(self._allowed(noise, tolerance), errors.shape)
        wrong = errors > allowed
        if not wrong.any():
            worst = int(errors.argmax())
            return Ruling(min(1.0, float(errors[worst])), min(1.0, float(allowed[worst])), False, excuse=excuse)
        # Training moves single weights far, and other ones in each run.
        if self.old.form == recording.CHECKPOINTED and tolerance is None and noise.size:
            overall = self.overall.judge(noise, None)
            if not overall.departs:
                return overall
        worst = int(np.where(wrong, errors, 0).argmax())
        return Ruling(
            min(1.0, float(errors[worst])), float(allowed[worst]), True, self._describe(worst, wrong), excuse=excuse
        )

    def _allowed(self, noise: Noise, tolerance: float | None) -> np.ndarray | float:
        least = 0.0
        if not self._is_exact:
            least = _HALF_PRECISIONS.get(self.overall.old.dtype, LEAST_TOLERANCE) if tolerance is None else tolerance
        if tolerance is not None or noise.elements is None:
            return least
        if not self._is_exact and self.old.form != recording.NUMBERS:
            finite = noise.elements[np.isfinite(noise.elements)]
            least = max(least, _MARGIN * float(np.quantile(np.append(finite, 0), 0.9, method="lower")))
        return np.maximum(least, allowed_for_number(noise.elements))

    def _describe(self, worst: int, wrong: np.ndarray) -> str:
        values = f"was {self._old[worst]:.9g}, and is {self._new[worst]:.9g}"
        if len(wrong) == 1:
            return f"it {values}"
        index = np.unravel_index(worst * self.old.array.size // len(wrong), self.old.array.shape)
        return f"{int(wrong.sum()):,} of {len(wrong):,} elements differ; that at {list(map(int, index))} {values}"


def array_distance(before: Value, after: Value) -> Distance | None:
    """Measure two values that have sketches. Give None where a library passes its own modules other shapes."""
    old, new = before.sketch, after.sketch
    assert old
    assert new
    is_result = after.role in recording.RESULTS or after.caller is None
    if after.form == recording.BYTES and old != new:
        reason = "its format is unknown, and its bytes differ"
        return Unlike(reason, is_librarys_bytes=before.is_optional and after.is_optional)
    if old.size != new.size or (is_result and old.size > 1 and old.shape != new.shape):
        if after.role in (recording.INPUT, recording.INPUT_GRADIENT) and not is_result:
            return None
        return Unlike(f"its shape was {list(old.shape)}, and is {list(new.shape)}")
    may_change_type = old.size == 1 or after.form == recording.NUMBERS
    if len(old.sums) != len(new.sums) or (old.is_float != new.is_float and not may_change_type):
        return Unlike(f"its type was {old.dtype}, and is {new.dtype}")
    if before.array is not None and after.array is not None and old.size:
        return ElementDistance(before, after, SketchDistance(old, new))
    if max(old.norm, new.norm) > _EXPLOSION * max(1, min(old.norm, new.norm)) and old.is_float:
        return Unlike(f"its norm was {old.norm:.3g}, and is {new.norm:.3g}", is_explosion=True)
    return SketchDistance(old, new)
