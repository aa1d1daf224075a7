"""Aligns two sequences of words or lines, in time that is linear in their length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

_WINDOW = 2**15
"""Up to this length an alignment is the best one. Longer sequences may lose their way at a gap of half of it."""


class Step(NamedTuple):
    is_equal: bool
    old: range
    new: range


def align(old: Sequence[str], new: Sequence[str]) -> Iterator[Step]:
    """Cut both sequences into runs that are equal, and runs that are replaced, removed or added."""
    ours = theirs = 0
    while ours < len(old) or theirs < len(new):
        is_last = max(len(old) - ours, len(new) - theirs) <= _WINDOW
        steps = Levenshtein.opcodes(old[ours : ours + _WINDOW], new[theirs : theirs + _WINDOW], score_hint=64)
        for tag, start, stop, new_start, new_stop in steps.as_list():
            yield Step(tag == "equal", range(ours + start, ours + stop), range(theirs + new_start, theirs + new_stop))
            if not is_last and max(stop, new_stop) > _WINDOW // 2:  # the rest is bent by where the window ends
                break
        ours, theirs = ours + stop, theirs + new_stop
