"""Turns what a run printed into lines that another run can be held to."""

from __future__ import annotations

import collections
import datetime
import re
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.commands.bisect.printed_numbers import last_number
from harness.common.compare.sketch import sketch_array
from harness.common.records.activity import LIBRARY_PRINT, OWN_PRINT, STREAMS, Event
from harness.common.records.recording import LIBRARY_TEXT, METRIC, PRINTED, TEXT, Value
from harness.common.redaction import redact

LIBRARIES = "libraries' lines"
"""The part of a text that is not the script's own."""
_DECORATION = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|,\s+(?:grad_fn=<[^>]*>|device='[^']*')")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:float|int|uint)\d+\(([^()]*)\)")
_PACKAGES = re.compile(r"[^\s\"'(=]*/(?:site|dist)-packages\b")
_NATIVE_LOG = re.compile(r"warn|^\[(?:[WIE]|Gloo|rank\d)|^[WIE]\d{4} ", re.I)
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%Y%m%d", "%a %b %d", "%a %b %e", "%b %d", "%b%d")


class RunText:
    """Knows what in a text belongs only to one run: its folders, its machine, its date, and its libraries' lines."""

    def __init__(self, events: Sequence[Event], tmp: Path, python: Path, started: datetime.datetime) -> None:
        self._own, self._libraries = _lines_of(events)
        places = {str(tmp): "{tmp}", str(python): "{python}", str(Path.cwd()): "{cwd}", socket.gethostname(): "{host}"}
        for day in (started, datetime.datetime.now()):
            places.update((day.strftime(form), "{date}") for form in _DATES)
        self._placeholders = {text: name for text, name in places.items() if len(text) > 4}
        texts = "|".join(map(re.escape, sorted(self._placeholders, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![^\W_])(?:{texts})(?![\da-z])")
        self._library_lines = {self.plain(line) for lines in self._libraries.values() for line in lines}

    def plain(self, text: str) -> str:
        text = self._pattern.sub(lambda found: self._placeholders[found[0]], _DECORATION.sub("", text))
        if "-packages" in text:
            text = _PACKAGES.sub("{packages}", text)
        return _NUMPY_SCALAR.sub(r"\1", text).strip()

    def split(self, lines: Sequence[str]) -> tuple[list[str], list[str]]:
        """Make the lines plain, and give the script's own apart from those of libraries."""
        own, others = [], []
        for line in map(self.plain, lines):
            if line and line in self._library_lines:
                others.append(line)
            else:
                own.append(line)
        return own, others

    def printed(self, output: str) -> Iterator[Value]:
        """Give what each Python process printed. The rest of the command's ``output`` comes from other programs."""
        texts: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
        for (process, stream), lines in self._own.items():
            if stream in STREAMS:
                own, others = self.split(lines)
                texts[process, ""] += own
                texts[process, LIBRARIES] += others
        for (process, stream), lines in self._libraries.items():
            if stream in STREAMS:
                texts[process, LIBRARIES] += map(self.plain, lines)
        for line in self._from_other_programs(output):
            part = "other programs"
            if _NATIVE_LOG.search(line):
                part = LIBRARIES
            texts["", part].append(self.plain(line))
        for (process, part), lines in sorted(texts.items()):
            if lines:
                is_librarys = part == LIBRARIES
                form = LIBRARY_TEXT if is_librarys else TEXT
                yield Value(
                    PRINTED, PRINTED, part=part, text=lines, process=process, is_optional=is_librarys, form=form
                )

    def _from_other_programs(self, output: str) -> Iterator[str]:
        seen = [line for lines in (*self._own.values(), *self._libraries.values()) for line in lines]
        known = set(redact("\n".join(seen)).split("\n"))
        for line in output.split("\n"):
            if not line.strip() or "\r" in line or line in known:
                continue
            # Two processes may print into one line, and a long output is cut within one.
            if not any(part in line or line in part for part in known if len(part) > 3):
                yield line


def _lines_of(events: Sequence[Event]) -> tuple[dict[tuple[str, str], list[str]], dict[tuple[str, str], list[str]]]:
    """Join what was written into lines, by process and stream: the script's own, and those of libraries."""
    lines: dict[str, dict[tuple[str, str], list[str]]] = {
        kind: collections.defaultdict(list) for kind in (OWN_PRINT, LIBRARY_PRINT)
    }
    unfinished: dict[tuple[str, str, str], str] = collections.defaultdict(str)
    for event in events:
        if event.kind not in lines or _is_progress_bar(event.detail):
            continue
        key = event.kind, event.process, event.name
        *whole, unfinished[key] = (unfinished[key] + event.detail).split("\n")
        lines[event.kind][event.process, event.name] += filter(str.strip, whole)
    for (kind, process, stream), rest in unfinished.items():
        if rest.strip():
            lines[kind][process, stream].append(rest)
    return dict(sorted(lines[OWN_PRINT].items())), dict(sorted(lines[LIBRARY_PRINT].items()))


def _is_progress_bar(text: str) -> bool:
    """Say whether a text is drawn over another. How often that happens depends on the clock."""
    return text.startswith("\r") and bool(re.search(r"\|.*\||it/s|s/it|^\s*$", text))


def read_metrics(patterns: Sequence[re.Pattern[str]], output: str) -> Iterator[Value]:
    for pattern in patterns:
        for line in filter(pattern.search, output.splitlines()):
            if (number := last_number(pattern, line)) is not None:
                yield Value(METRIC, pattern.pattern, sketch=sketch_array(np.array(number)))
