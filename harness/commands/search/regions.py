"""Maps a grid of releases by measuring the corners of its regions, and inferring their insides.

A bug covers a range of one package with a range of another, so a grid is a few boxes. A decision tree guesses the
boxes from the cells so far, the corners of the guess are measured, and that repeats until the guess holds. Many
regressions last for one release, so each release is also measured where it is expected to pass.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

Point = tuple[int, ...]
"""A cell, by its position on each axis."""
Release = tuple[int, int]
"""An axis, and a position on it."""
_TRIES_WITHOUT_A_PASS = 2


class Regions:
    """What the measured cells say of the others. ``points`` are those that can be measured."""

    def __init__(self, points: Sequence[Point], outcomes: Mapping[Point, Hashable], passed: Collection[Point]) -> None:
        self._points, self._outcomes, self._passed = points, outcomes, passed
        self.nearest: dict[Point, Point] = {}
        """For each cell, the closest measured one of its region."""
        if outcomes:
            self._divide(points, sorted(outcomes))

    def to_measure(self) -> list[Point]:
        """List the cells to measure next, the most telling first. With none left, the map is done."""
        if untried := self._untried_releases():
            return untried
        corners = [point for point in self._points if all(self._beyond(point, axis) for axis in range(len(point)))]
        outside = [other for point in corners for axis in range(len(point)) for other in self._beyond(point, axis)]
        for candidates in (corners, outside):
            if wanted := (self.nearest.keys() - self._outcomes.keys()).intersection(candidates):
                # Far from the measured cells, a guess is still rough, and its corners will move.
                return sorted(wanted, key=lambda point: (_distance(point, self.nearest[point]), point))
        return self._unproven_releases()

    def _divide(self, points: Sequence[Point], measured: Sequence[Point]) -> None:
        if len({self._outcomes[point] for point in measured}) == 1:
            for point in points:
                self.nearest[point] = min(measured, key=lambda other: _distance(point, other))
            return
        _, axis, cut = min(self._cuts(measured))
        for is_below in (True, False):
            self._divide(
                [point for point in points if (point[axis] < cut) == is_below],
                [point for point in measured if (point[axis] < cut) == is_below],
            )

    def _cuts(self, measured: Sequence[Point]) -> Iterator[tuple[float, int, float]]:
        """Yield each way to cut a box, after the impurity that it leaves. A cut halves a gap, as bisecting does."""
        for axis in range(len(measured[0])):
            ordered = sorted(measured, key=lambda point: point[axis])
            below: collections.Counter[Hashable] = collections.Counter()
            above = collections.Counter(self._outcomes[point] for point in ordered)
            for point, following in itertools.pairwise(ordered):
                below[self._outcomes[point]] += 1
                above[self._outcomes[point]] -= 1
                if point[axis] != following[axis]:
                    yield _impurity(below) + _impurity(above), axis, (point[axis] + following[axis]) / 2

    def _beyond(self, point: Point, axis: int) -> list[Point]:
        """List the neighbours along an axis that are outside the cell's region. A corner has one on every axis."""
        outside = []
        for step in (-1, 1):
            other = (*point[:axis], point[axis] + step, *point[axis + 1 :])
            if other not in self.nearest or self._guess(other) != self._guess(point):
                outside.append(other)
        return outside

    def _guess(self, point: Point) -> Hashable:
        return self._outcomes[self.nearest[point]]

    def _untried_releases(self) -> list[Point]:
        """Cover the releases that no measured cell has, along the diagonal: releases of one time suit each other."""
        ends = [max(max(positions), 1) for positions in zip(*self._points, strict=True)]

        def distance_from_diagonal(point: Point) -> float:
            shares = [position / end for position, end in zip(point, ends, strict=True)]
            return max(shares) - min(shares)

        candidates = sorted(self._points, key=lambda point: (distance_from_diagonal(point), -sum(point)))
        return _covering(_releases_in(self._points) - _releases_in(self._outcomes), candidates)

    def _unproven_releases(self) -> list[Point]:
        """Cover the releases that have not passed: where they are expected to, or else beside releases that have."""
        proven = _releases_in(self._passed)
        unproven = _releases_in(self._points) - proven
        unmeasured = [point for point in self._points if point not in self._outcomes]
        if expected := _covering(unproven, [point for point in unmeasured if self.nearest[point] in self._passed]):
            return expected
        passes = collections.Counter(release for point in self._passed for release in enumerate(point))
        tries = collections.Counter(release for point in self._outcomes for release in enumerate(point))
        unmeasured.sort(key=lambda point: -sum(passes[release] for release in enumerate(point)))
        promising = [point for point in unmeasured if proven.intersection(enumerate(point))]
        return _covering({release for release in unproven if tries[release] < _TRIES_WITHOUT_A_PASS}, promising)


def _releases_in(points: Collection[Point]) -> set[Release]:
    return {release for point in points for release in enumerate(point)}


def _covering(releases: set[Release], candidates: Sequence[Point]) -> list[Point]:
    """Choose few cells that between them have these releases, as far as any do. Earlier candidates win ties."""
    chosen, left = [], set(releases)
    while candidates := [point for point in candidates if left.intersection(enumerate(point))]:
        chosen.append(max(candidates, key=lambda point: len(left.intersection(enumerate(point)))))
        left.difference_update(enumerate(chosen[-1]))
    return chosen


def _impurity(counts: collections.Counter[Hashable]) -> float:
    """Give Gini's impurity, weighted by the number of cells."""
    return counts.total() - sum(count**2 for count in counts.values()) / counts.total()


def _distance(point: Point, other: Point) -> int:
    return sum(abs(here - there) for here, there in zip(point, other, strict=True))
