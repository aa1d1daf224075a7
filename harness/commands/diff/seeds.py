"""Says whether a seeded run reproduces: whether torch's own random numbers are the same on both sides."""

from __future__ import annotations

from harness.commands.diff.distances import Noise, array_distance
from harness.commands.diff.recordings import Recording, keyed

_ROUNDING = 1e-2
"""Other numbers altogether are about 1 apart, and another mask of dropout about the root of its rate."""


def why_seeds_differ(before: Recording, after: Recording) -> str | None:
    ours = keyed(before.draws)
    for key, draw in keyed(after.draws).items():
        if key not in ours:
            continue
        place = draw.owner
        if draw.file:
            place += f" at {draw.file.rpartition('site-packages/')[2]}:{draw.line}"
        if ours[key].text != draw.text:
            return f"before {place}, one side has drawn more numbers than the other"
        distance = array_distance(ours[key], draw)
        if distance and distance.judge(Noise(), _ROUNDING).departs:
            return f"from the same seed, {place} draws other numbers"
    return None
