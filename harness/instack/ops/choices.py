"""Named choices, which make up a trial. The first option of each is the plain one, and any other is a departure.

A trial is wholly described by its departures. That gives a finding its conditions, makes shrinking a matter of dropping
departures, and lets the search aim at pairs and triples of them that it has not tried.
"""

from __future__ import annotations

import mmap
import random
import zlib
from typing import Any, Dict, Mapping, Sequence, TypeVar, Union

from harness.instack.ops.symbols import source

T = TypeVar("T")
Departures = Dict[str, Union[int, str]]
"""By the choice's name: a size, or the source of an option."""

SIZE_CLASSES = (0, 1, 2, 16, 64, 512, 4096, 65536)
"""The lowest size of each class. Kernels change their method at vectors, blocks and chunks of about these sizes."""
_TABLE_BYTES = 2**25
_CANDIDATES = 3
_MOST_SUBSETS = 64


def size_class(size: int) -> int:
    return max(lowest for lowest in SIZE_CLASSES if lowest <= size)


class Coverage:
    """Remembers which conditions have met, alone, in pairs and in triples. Forked processes share it."""

    def __init__(self) -> None:
        self._seen = mmap.mmap(-1, _TABLE_BYTES)

    def count_new(self, condition: int, subsets: Sequence[int]) -> int:
        """Count the combinations that a condition would make for the first time. Each is the sum of its hashes."""
        seen = self._seen
        return sum(not seen[(condition + subset) % _TABLE_BYTES] for subset in subsets)

    def add(self, condition: int, subsets: Sequence[int]) -> None:
        for subset in subsets:
            self._seen[(condition + subset) % _TABLE_BYTES] = 1

    def is_among_first(self, event: str, count: int) -> bool:
        """Count an event, and tell whether it has happened at most this often."""
        place = zlib.crc32(event.encode()) % _TABLE_BYTES
        self._seen[place] = min(255, self._seen[place] + 1)
        return self._seen[place] <= count


class Choices:
    """Answers with the given departures, and with the plain option elsewhere."""

    def __init__(self, seed: int, given: Mapping[str, int | str]) -> None:
        self.seed, self._given = seed, dict(given)
        self.departures: Departures = {}
        """Those that were asked for."""

    def pick(self, name: str, options: Sequence[T], chance: float | None = None) -> T:
        """Choose an option. ``chance`` is that of a departure, where the usual one does not fit."""
        if name in self._given:
            for option in options[1:]:
                if source(option) == self._given[name]:
                    self.departures[name] = self._given[name]
                    return option
        return options[0]

    def flag(self, name: str, chance: float | None = None) -> bool:
        return self.pick(name, (False, True), chance)

    def size(self, name: str, plain: int, least: int, most: int, power: int = 1) -> int:
        """Choose a size. The work grows with its ``power``."""
        size = self._given.get(name)
        if isinstance(size, int) and size != plain and least <= size <= most:
            self.departures[name] = size
            return size
        return plain

    def arbitrary(self, name: str, count: int) -> int:
        """Give a number below ``count`` that is no condition of a finding, such as the place of a NaN."""
        return zlib.crc32(f"{self.seed} {name}".encode()) % max(1, count)


class RandomChoices(Choices):
    """Departs at random, and among a few candidates takes the one that makes most new pairs and triples."""

    def __init__(self, seed: int, coverage: Coverage, subject: str, *, is_costly: bool = False) -> None:
        super().__init__(seed, {})
        self._random, self._coverage = random.Random(seed), coverage
        self._asked: set[str] = set()
        # Some cheap trials depart in few ways, so that one fault hides no other.
        self._boldness = self._random.choice([1, 1.3, 1.5] if is_costly else [0.6, 1, 1, 1.4])
        # How many times the plain call's work this trial may be. Most stay cheap.
        self._room: float = self._random.choices([8, 200, 4000], [72, 22, 6])[0]
        self._alone = zlib.crc32(subject.encode())
        self._earlier: list[int] = []
        self._subsets = [self._alone]

    def pick(self, name: str, options: Sequence[T], chance: float | None = None) -> T:
        if name in self._asked:
            return super().pick(name, options)
        if chance is None:
            chance = min(0.6, 0.27 + 0.04 * len(options)) * self._boldness
        if not self._departs(name, chance) or len(options) < 2:
            return options[0]
        candidates = {source(option): option for option in self._random.choices(options[1:], k=_CANDIDATES)}
        label = self._newest(name, list(candidates))
        self._given[name] = self.departures[name] = label
        return candidates[label]

    def size(self, name: str, plain: int, least: int, most: int, power: int = 1) -> int:
        if name not in self._asked and self._room < 0.5 and plain > 2:  # an earlier size has taken all the room
            self._asked.add(name)
            self._given[name] = max(least, 2)
            self._room *= (plain / 2) ** power
        if name not in self._asked and self._departs(name, 0.5 * self._boldness):
            largest = min(most, max(12, int(plain * (5 * self._room) ** (1 / power))))
            classes = [lowest for lowest in SIZE_CLASSES if size_class(least) <= lowest <= largest]
            # An empty tensor shows little else, and the room for a large one is rarely there.
            weights = [0.25 if lowest == 0 else 1 + (lowest > 64) for lowest in classes]
            lowest = self._newest(name, self._random.choices(classes, weights, k=2))
            size = min(most, max(least, self._size_in(lowest)))
            self._room /= (max(1, size) / max(1, plain)) ** power
            self._given[name] = size
        return super().size(name, plain, least, most)

    def _size_in(self, lowest: int) -> int:
        if lowest < 2:
            return lowest
        if lowest == 2:
            return self._random.randint(2, 15)
        return lowest + self._random.choice([0, 1, lowest, self._random.randrange(lowest), self._random.randrange(9)])

    def _departs(self, name: str, chance: float) -> bool:
        self._asked.add(name)
        return self._random.random() < chance

    def _newest(self, name: str, labels: Sequence[Any]) -> Any:
        conditions = {label: zlib.crc32(f"{name}={label}".encode()) for label in labels}
        best = max(conditions, key=lambda label: self._coverage.count_new(conditions[label], self._subsets))
        condition = conditions[best]
        self._coverage.add(condition, self._subsets)
        self._subsets += [self._alone + condition + other for other in (0, *self._earlier)]
        del self._subsets[:-_MOST_SUBSETS]
        self._earlier.append(condition)
        return best
