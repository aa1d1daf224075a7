"""Where in a paste an issue's signature shows: all its parts in one traceback, or close together."""

from __future__ import annotations

import bisect
import re
from functools import cached_property

from harness.common.known.catalogue import Issue

_NEAR, _LEAD_IN = 1500, 300
"""Characters: between two frames or after the last, and of the words that introduce a traceback."""
_MARK = re.compile(r'Traceback\s+\(most|File\s+"|\.py(?::\d+|\s+in\s)|frame\s+#\d')
_CHAINED = re.compile(r"(?:Original|exception\s+occurred:|following\s+exception:|with\s+the\s+following\s+error:)\s*$")
_LISTED = re.compile(r"(?<![\w./\\-])[\w-]{1,80}(?: version)?(?:[ :=|]{1,80}v?\d+\.\d| @ \S+)", re.I)


class Symptoms:
    def __init__(self, text: str) -> None:
        self._text = text

    def passage(self, issue: Issue) -> str | None:
        """The first stretch of the text that holds the whole signature."""
        if not issue.signature:
            return None
        first, *others = issue.patterns
        examined = 0
        for found in first.finditer(self._text):
            if found.start() < examined:
                continue
            start, end, last_frame = self._around(found.start())
            passage = self._text[start : max(end, found.end())]
            # A traceback shows which packages took part. A list of versions beside it does not.
            context = _LISTED.sub(" ", passage) if last_frame else passage
            if all(other.search(context) for other in others):
                return passage
            examined = min(max(last_frame, found.start() + _LEAD_IN), end)
        return None

    @cached_property
    def _marks(self) -> list[int]:
        """Where each traceback and each frame begins."""
        return [found.start() for found in _MARK.finditer(self._text)]

    def _begins_anew(self, mark: int) -> bool:
        return self._text.startswith("Traceback", mark) and not _CHAINED.search(self._text, max(0, mark - 80), mark)

    def _around(self, position: int) -> tuple[int, int, int]:
        """The passage's start and end, and its last frame, or 0 if it has none."""
        marks = self._marks
        low = high = bisect.bisect_right(marks, position)
        start = end = position
        while low and start - marks[low - 1] <= _NEAR and not self._begins_anew(start):
            low -= 1
            start = marks[low]
        while high < len(marks) and marks[high] - end <= _NEAR and not self._begins_anew(marks[high]):
            end = marks[high]
            high += 1
        if not self._begins_anew(start):
            start -= _NEAR
        elif not low or start - marks[low - 1] > _NEAR:  # or else it is the end of another traceback
            start -= _LEAD_IN
        limit = marks[high] if high < len(marks) else len(self._text)
        return max(start, 0), min(end + _NEAR, limit), marks[high - 1] + 1 if high > low else 0
