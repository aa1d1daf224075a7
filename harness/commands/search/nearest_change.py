"""Finds the nearest candidate that behaves differently, in a line where none is known to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Candidate = TypeVar("Candidate")


def nearest_change(
    line: Sequence[Candidate], differs: Callable[[Candidate], bool | None], found: Candidate | None = None
) -> Candidate | None:
    """Step outward until a candidate differs, and then halve. ``differs`` gives None where it cannot test.

    The steps grow by half, and not twofold, so that they seldom pass over a stretch that differs.
    If one beyond the line has been ``found`` to differ, it only halves.
    """
    left, same = list(line), 0
    while same < len(left):
        if found is None:
            index = min(same + same // 2, len(left) - 1)
        else:
            index = (same + len(left)) // 2
        answer = differs(left[index])
        if answer is None:
            del left[index]
        elif answer:
            found, left = left[index], left[:index]
        else:
            same = index + 1
    return found
