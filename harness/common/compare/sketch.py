"""Reduces an array or a lattice of any size to a few numbers, from which the distance between two can be estimated.

An array gets a count sketch: each element is added to one of a few sums, with a fixed random sign. The sums are linear,
so the distance between two sketches is about that between the arrays, and every element takes part.
"""

from __future__ import annotations

import functools
import math
import operator
import zlib
from dataclasses import dataclass
from typing import Iterable, Iterator

import numpy as np

from harness.common.formats.lattice import Fsa, Lattice, as_ragged
from harness.common.reference.sweep import BEST, TOTAL, Sweep, groups

# Saved baselines depend on every constant here.
_SUMS = 13
"""It is prime, so that one channel's elements are spread over all the sums."""
_ROW = 32 * _SUMS
_CHUNK = 64 * _ROW
BLOCK = 64 * _CHUNK
"""Elements that are read at a time."""
_MASKED = -1e9
"""Libraries mask with this or with anything below it, which would drown the values beside it."""
_LARGE = 1e3
"""Milder masks and floors, such as -1e4, lie beyond twice this."""
_FLATTENING = 0.05


@dataclass(frozen=True)
class Sketch:
    shape: tuple[int, ...]
    dtype: str
    norm: float
    sums: list[float]
    """A very small array keeps its own values here."""
    checksum: int
    """It covers what must match exactly: all integers, and where the NaNs, infinities and masks are."""
    small: tuple[float, list[float]] | None = None
    """The norm and the sums without the large elements, where there are any, since these drown the others."""
    marks: list[float] | None = None
    """Sums of what the checksum covers. Their squared distance is about the number of elements that differ in it."""

    @property
    def size(self) -> int:
        return functools.reduce(operator.mul, self.shape, 1)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype or "complex" in self.dtype


@functools.lru_cache(maxsize=None)
def _signs() -> np.ndarray:
    """NumPy promises that ``RandomState`` never changes."""
    return np.random.RandomState(0).randint(2, size=2 * _CHUNK) * 2.0 - 1


class _Sums:
    """Adds up the chunks of one array."""

    def __init__(self) -> None:
        self.sums, self.squares = np.zeros(0), 0.0

    def add(self, index: int, length: int, padded: np.ndarray, square: float = 0) -> None:
        """Add the chunk at this index. ``padded`` holds it in whole rows, and is overwritten."""
        self.squares += square
        if index == 0 and length <= _SUMS:
            self.sums = padded[:length]
            return
        start = index * 7919 % _CHUNK
        padded *= _signs()[start : start + len(padded)]
        self.sums = _added(self.sums, np.add.reduce(np.add.reduce(padded.reshape(-1, _ROW)).reshape(-1, _SUMS)))

    def joined(self, other: _Sums) -> tuple[float, list[float]]:
        """Give the norm and the sums of the chunks that the two have between them."""
        return math.sqrt(self.squares + other.squares), _added(self.sums, other.sums).tolist()


def _added(sums: np.ndarray, more: np.ndarray) -> np.ndarray:
    if len(sums) and len(more):
        return sums + more
    return max(sums, more, key=len)


def sketch_blocks(blocks: Iterable[np.ndarray], shape: tuple[int, ...], dtype: str) -> Sketch:
    """Sketch an array that comes flattened, in pieces of ``BLOCK`` elements."""
    ordinary, large, faded, marks, checksum = _Sums(), _Sums(), _Sums(), _Sums(), 0
    for index, chunk in enumerate(_chunks(blocks)):
        length = len(chunk)
        values = np.empty(length + -length % _ROW)
        values[:length], values[length:] = chunk, 0
        if chunk.dtype.kind != "f":
            checksum = zlib.crc32(chunk.astype("<i8").tobytes(), checksum)
            marks.add(index, length, np.sin(12.9898 * values))
        square = float(values.dot(values))
        if not square < _MASKED**2:
            kinds = np.isnan(values) + 3 * (values == math.inf)
            if chunk.dtype.kind == "f":
                kinds += 2 * (values <= _MASKED)
            if kinds.any():
                checksum = zlib.crc32(b"%d" % index + kinds.astype(np.uint8).tobytes(), checksum)
                marks.add(index, length, np.sqrt(kinds))
            values[kinds > 0] = 0
            values = np.minimum(values, 1e100)  # so that the squares stay finite
            square = float(values.dot(values))
        if square > _LARGE**2 and chunk.dtype.kind == "f" and max(values.max(), -values.min()) > _LARGE:
            rest = values * np.clip(2 - np.abs(values) / _LARGE, 0, 1)  # with no step that rounding could cross
            faded.add(index, length, rest, float(rest.dot(rest)))
            large.add(index, length, values, square)
        else:
            ordinary.add(index, length, values, square)
    small = None
    if large.squares:
        small = ordinary.joined(faded)
    return Sketch(shape, dtype, *ordinary.joined(large), checksum, small, marks.sums.tolist())


def _chunks(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Cut the blocks into pieces that fit the processor's cache."""
    for block in blocks:
        if block.dtype.kind == "c":
            block = np.stack([block.real, block.imag], -1).ravel()
        yield from (block[start : start + _CHUNK] for start in range(0, len(block), _CHUNK))


def sketch_array(array: np.ndarray) -> Sketch:
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    blocks = (flat[start : start + BLOCK] for start in range(0, array.size, BLOCK))
    with np.errstate(all="ignore"):
        return sketch_blocks(blocks, array.shape, array.dtype.name)


def lattice_totals(lattice: Lattice) -> Iterator[tuple[str, np.ndarray]]:
    """Reduce a lattice to what it means, whatever its state numbers, arc order and dead ends.

    ``scores`` has each FSA's best and total score. ``paths`` has its total when each label adds a score of its own:
    once with the real scores, in which the best paths count, and once with flattened ones, in which all do.
    """
    totals = np.zeros((len(lattice.fsas), 4))
    for group in groups([fsa.num_arcs for fsa in lattice.fsas]):
        fsas = [lattice.fsas[index] for index in group]
        sweep, marks = Sweep(fsas), [_label_scores(fsa) for fsa in fsas]
        scores, labels = sweep.scores.astype(np.float64), sweep.arrange(marks)
        ways = (BEST, scores), (TOTAL, scores), (TOTAL, scores + labels), (TOTAL, _FLATTENING * scores + labels)
        for column, (semiring, weights) in enumerate(ways):
            totals[group.start : group.stop, column] = sweep.run(semiring, weights)[sweep.finals]
        for member in np.flatnonzero(sweep.cyclic):  # its paths are endless, so its arcs stand for them
            own = np.nan_to_num(fsas[member].scores).astype(np.float64)
            totals[group.start + member] = own.max(), own.sum(), own.dot(marks[member]), marks[member].sum()
    yield "scores", totals[:, :2]
    yield "paths", totals[:, 2:]


def _label_scores(fsa: Fsa) -> np.ndarray:
    """Give each arc a score that depends only on what it reads and writes. Epsilons score nothing."""
    scores = np.sin(12.9898 * np.maximum(fsa.labels, 0).astype(np.float64))
    outputs = fsa.attributes.get("aux_labels")
    if outputs is None:
        return scores
    outputs = as_ragged(outputs)
    arcs = np.repeat(np.arange(fsa.num_arcs), np.diff(outputs.splits))
    return scores + np.bincount(arcs, np.sin(78.233 * np.maximum(outputs.values, 0).astype(np.float64)), fsa.num_arcs)
