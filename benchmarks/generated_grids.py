"""Maps generated histories of two packages, with 16 releases each, and counts the cells that it takes."""

from __future__ import annotations

import itertools
import random
import statistics
from collections.abc import Callable, Mapping

from harness.commands.search.regions import Point, Regions

SIZE = 16
POINTS = list(itertools.product(range(SIZE), repeat=2))
Bug = Callable[[Point], bool]
Outcomes = Mapping[Point, int | None]
"""The number of each cell's bug, or None where it works."""


def _needs_newer(rng: random.Random) -> Bug:
    """Each few releases of one package raise the floor of the other."""
    steps = sorted(rng.sample(range(1, SIZE), rng.randint(1, 5)))
    floors = sorted(rng.sample(range(1, SIZE), len(steps)))
    return lambda point: any(point[0] >= step and point[1] < floor for step, floor in zip(steps, floors, strict=True))


def _too_new(rng: random.Random) -> Bug:
    needs_newer = _needs_newer(rng)
    return lambda point: needs_newer(point[::-1])


def _one_release(rng: random.Random) -> Bug:
    axis, release = rng.randrange(2), rng.randrange(SIZE)
    return lambda point: point[axis] == release


def _range_of_releases(rng: random.Random) -> Bug:
    axis, start, length = rng.randrange(2), rng.randrange(SIZE), rng.randint(2, 5)
    return lambda point: start <= point[axis] < start + length


def _steady_lag(rng: random.Random) -> Bug:
    lag = rng.randint(0, 8)
    return lambda point: point[1] > point[0] + lag


def history(seed: int) -> Outcomes:
    """Make a boundary between the two packages, and up to two more bugs."""
    rng = random.Random(seed)
    bugs = [rng.choice([_needs_newer, _too_new, _steady_lag])(rng)]
    bugs += [kind(rng) for kind in rng.choices([_needs_newer, _one_release, _range_of_releases], [1, 3, 1], k=seed % 3)]
    return {point: next((number for number, bug in enumerate(bugs) if bug(point)), None) for point in POINTS}


def explore(truth: Outcomes, at_once: int = 1) -> tuple[Outcomes, Outcomes]:
    """Give the cells that are measured, and the outcome that the map shows for every cell."""
    outcomes: dict[Point, int | None] = {}
    while True:
        regions = Regions(list(truth), outcomes, {point for point, bug in outcomes.items() if bug is None})
        if not (wanted := regions.to_measure()):
            return outcomes, {point: outcomes[near] for point, near in regions.nearest.items()}
        outcomes.update({point: truth[point] for point in wanted[:at_once]})


def main(seeds: range = range(1000, 1200)) -> None:
    shares, wrong = [], []
    for truth in map(history, seeds):
        measured, shown = explore(truth)
        shares.append(len(measured) / len(POINTS))
        wrong.append(sum((shown[point] is None) != (truth[point] is None) for point in POINTS))
    print(f"It measured {statistics.mean(shares):.0%} of a history's cells, and at most {max(shares):.0%}.")
    print(f"{sum(wrong)} inferred cells had the wrong verdict, in {sum(map(bool, wrong))} of {len(seeds)} histories.")


if __name__ == "__main__":
    main()
