"""Measures how far a text is from its reference, and excuses its clocks and what it says of the environment."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq

from harness.commands.compare.text import DECIMAL, Change, Pairs, changes_in, paired_lines, skeleton
from harness.commands.compare.transcripts import WordDiff, line_diff
from harness.commands.diff.distances import (
    A_MOMENT,
    CLOCK,
    LEAST_TOLERANCE,
    Distance,
    Noise,
    Ruling,
    allowed_for_number,
)
from harness.commands.diff.recordings import Recording
from harness.common.output import counted
from harness.common.records import recording
from harness.common.records.recording import Value

Aliases = frozenset[tuple[str, str]]
"""Pairs of words by which the two sides name the same thing, such as their versions of torch."""
_CLOCK_OR_PATH = re.compile(r"^\W*\d|/|\d.*\d.*\d")
_DIGITS = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?", re.I)
_UNIT = re.compile(r"(?:[mµun]?s|secs?|seconds?|min(?:ute)?s?|it/s|s/it|[kKMG]i?B(?:/s)?)\b")
_VERSION = re.compile(r"(?<![a-z])version(?![a-z])", re.I)
_OF_A_BUILD = re.compile(r"\W*(?:\w+[-_ ])?(?:git[-_ ]\w+|commit)\W*:", re.I)
"""A line that gives one fact of the commit that a package was built from."""


def aliases_of(before: Recording, after: Recording) -> Aliases:
    ours, theirs = before.origin, after.origin
    pairs = set()
    for name in ours.versions.keys() & theirs.versions.keys():
        pairs.add((_public(ours.versions[name]), _public(theirs.versions[name])))
    pairs.add(
        (ours.versions.get("python", "").rpartition(".")[0], theirs.versions.get("python", "").rpartition(".")[0])
    )
    pairs.add((ours.target, theirs.target))
    pairs.add((ours.target.partition(":")[0], theirs.target.partition(":")[0]))
    for old, new in zip(before.command, after.command, strict=False):
        if not DECIMAL.fullmatch(old.rpartition("=")[2]):  # a result may happen to equal a number
            pairs.add((old.rpartition("=")[2], new.rpartition("=")[2]))
    return frozenset(pair for pair in pairs if pair[0] != pair[1])


def _public(version: str) -> str:
    return version.partition("+")[0].removeprefix("v")


@dataclass
class TextDistance(Distance):
    old: Value
    new: Value
    aliases: Aliases

    def __post_init__(self) -> None:
        old, new = self.old.text or [], self.new.text or []
        self._form, self._excuse = self.old.form, ""
        if recording.LIBRARY_TEXT in (self.old.form, self.new.form):
            self._pairs = self._alike_lines(old, new)
        else:
            self._pairs = paired_lines(old, new)
        self._changes = list(self._counted(list(changes_in(self._pairs))))
        self.size = min(1.0, max((change.error for change in self._changes), default=0))

    def _alike_lines(self, old: list[str], new: list[str]) -> Pairs:
        """Pair the lines that differ only in their numbers. A library's messages change with its releases."""
        self._form, pairs = recording.LIBRARY_TEXT, {}
        for block in LCSseq.opcodes(list(map(skeleton, old)), list(map(skeleton, new))).as_matching_blocks():
            for step in range(block.size):
                pairs[f"line {block.a + step + 1}"] = old[block.a + step].split(), new[block.b + step].split()
        if unpaired := len(old) + len(new) - 2 * len(pairs):
            self._excuse = f"{counted(unpaired, 'line')} that a library writes on one side only"
        return pairs

    def _counted(self, changes: list[Change]) -> Iterator[Change]:
        """Leave out what describes the environment: on a line that gives a version, all but the bare numbers."""
        with_version = {change.line for change in changes if self._is_alias(change) and "." in change.old}
        for change in changes:
            words = self._pairs[change.line][0]
            near = " ".join(words[max(0, change.word - 2) : change.word + 1])
            is_number = change.error < math.inf or {change.old, change.new} & {"nan", "inf", "-inf"}
            is_bare_number = is_number and not re.search(rf"""['"]{re.escape(change.old)}""", near)
            is_about_environment = self._is_alias(change) or (change.line in with_version and not is_bare_number)
            is_about_environment |= self._form != recording.TRANSCRIPT and bool(_OF_A_BUILD.match(" ".join(words)))
            if self._form == recording.SETTING:
                self._excuse = f"bookkeeping: it was {self.old.text}, and is {self.new.text}"[:300]
            elif (self._form != recording.TRANSCRIPT and _VERSION.search(near)) or is_about_environment:
                self._excuse = self._excuse or "what it says of the environment, such as a version"
            elif self._form != recording.LIBRARY_TEXT or _is_librarys_result(change, words):
                yield change

    def _is_alias(self, change: Change) -> bool:
        return (_public(change.old.rstrip(".")), _public(change.new.rstrip("."))) in self.aliases

    def add_to(self, noise: Noise) -> None:
        for change in self._changes:
            noise.words[change.place] = max(noise.words.get(change.place, 0), min(change.error, 2))

    @property
    def may_be_a_later_time(self) -> bool:
        for change in self._changes:
            numbers = zip(_DIGITS.findall(change.old), _DIGITS.findall(change.new), strict=False)
            if any(abs(float(new) - float(old)) > A_MOMENT for old, new in numbers):
                return True
        return False

    def clocks(self, jitter: float) -> set[str]:
        places, last = set(), None
        for change in self._changes:
            is_unit = last == (change.line, change.word - 1) and _UNIT.match(change.old)
            looks_like_one = _CLOCK_OR_PATH.search(change.old) or self._form == recording.NAME or is_unit
            is_timed_message = change.is_whole_line and self._form != recording.TRANSCRIPT
            if is_timed_message or (looks_like_one and change.new and change.error > jitter):
                places.add(change.place)
                last = change.line, change.word
        return places

    def judge(self, noise: Noise, tolerance: float | None) -> Ruling:
        changes = [change for change in self._changes if change.place not in noise.clocks]
        excuse = self._excuse
        if len(changes) < len(self._changes):
            excuse = "; ".join(filter(None, (CLOCK, excuse)))
        departing = [change for change in changes if _departs(change, noise, tolerance)]
        if self._form == recording.TRANSCRIPT:
            return self._judge_transcript(changes, departing, tolerance, excuse)
        least = LEAST_TOLERANCE if tolerance is None else tolerance
        if not departing:
            return Ruling(min(1.0, max((change.error for change in changes), default=0)), least, False, excuse=excuse)
        worst = max(departing, key=lambda change: change.error)
        words = self._word_diff(departing)
        reason = f"{counted(len(words.lines), 'line')} of {len(self._pairs):,}"
        if worst.error < math.inf:
            reason = f"it was {worst.old}, and is {worst.new}"
        return Ruling(min(1.0, worst.error), least, True, reason, words, excuse)

    def _judge_transcript(
        self, changes: list[Change], departing: list[Change], tolerance: float | None, excuse: str
    ) -> Ruling:
        words = self._word_diff(changes)
        if tolerance is None:
            allowed, departs = len(changes) / max(1, words.words) * (not departing), bool(departing)
        else:
            allowed, departs = tolerance, bool(departing) and words.error_rate > tolerance
        return Ruling(words.error_rate, allowed, departs, str(words), words, excuse, is_transcript=True)

    def _word_diff(self, changes: list[Change]) -> WordDiff:
        names = dict.fromkeys(change.line for change in changes)
        lines = [line_diff(name, *self._pairs[name]) for name in names]
        return WordDiff(lines, sum(len(old) for old, _ in self._pairs.values()))


def _is_librarys_result(change: Change, words: list[str]) -> bool:
    """Say whether a number in a library's message is one that it computed, and no count of lines, time or size."""
    if not (DECIMAL.fullmatch(change.old) or DECIMAL.fullmatch(change.new)):
        return False
    return not _UNIT.match("".join(words[change.word + 1 : change.word + 2]))


def _departs(change: Change, noise: Noise, tolerance: float | None) -> bool:
    if tolerance is not None:
        return change.exceeds(tolerance)
    if change.line in noise.lines:
        return False
    if moved := noise.words.get(change.place):
        return moved < 2 and change.error > max(LEAST_TOLERANCE, float(allowed_for_number(moved)))
    return change.exceeds(LEAST_TOLERANCE)
