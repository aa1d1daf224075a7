"""What a traced process tells the controller. It is on disk at every moment, so that a crash loses none of it."""

from __future__ import annotations

import collections
import dataclasses
import json
import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

CHECKED, REPEATED, UNCHECKED = "checked", "repeated", "unchecked"
MISMATCH, NAN, DIFFERS, ERROR, CRASH, TIMEOUT = "mismatch", "nan", "differs", "error", "crash", "timeout"
_IN_FLIGHT_BYTES, _DIGITS = 8192, 12


@dataclass(frozen=True)
class OpCall:
    """One call of one operation."""

    op: str
    file: str | None
    line: int | None
    number: int
    """Its place among the operations of its process."""
    rank: int | None = None
    kind: str = CRASH
    detail: str = ""
    backward: str | None = None
    """The autograd node that it ran for. ``file`` and ``line`` are then those of the forward call."""
    inputs: str | None = None
    time: float = field(default_factory=time.time)


class TraceWriter:
    """One file per process: the operation in flight, then a line for each counter, all overwritten in place."""

    def __init__(self, folder: str) -> None:
        self._stem = os.path.join(folder, f"{os.getpid()}-{os.urandom(4).hex()}")
        self._file = os.open(self._stem + ".ledger", os.O_WRONLY | os.O_CREAT, 0o600)
        self._end = os.write(self._file, b"\n" * _IN_FLIGHT_BYTES)
        self._counters: dict[tuple[str, str, str], list[int]] = {}
        self._lock = threading.Lock()

    def in_flight(self, suspect: OpCall | None) -> None:
        line = json.dumps(vars(suspect)).encode() if suspect else b""
        os.pwrite(self._file, line[: _IN_FLIGHT_BYTES - 1] + b"\n", 0)

    def count(self, how: str, op: str, reason: str = "") -> None:
        with self._lock:
            counter = self._counters.get((how, op, reason))
            if counter is None:
                counter = self._counters[how, op, reason] = [self._end, 0]
                line = f"{0:{_DIGITS}} {json.dumps([how, op, reason])}\n"
                self._end += os.pwrite(self._file, line.encode(), self._end)
            counter[1] += 1
            os.pwrite(self._file, f"{counter[1]:{_DIGITS}}".encode(), counter[0])

    def report(self, suspect: OpCall) -> None:
        """An exception is no finding yet: the script may catch it. Only the last one is kept."""
        Path(self._stem + ".part").write_text(json.dumps(dataclasses.asdict(suspect)), "utf-8")
        os.replace(self._stem + ".part", self._stem + (".raised" if suspect.kind == ERROR else ".found"))


@dataclass
class Trace:
    """All the ledgers of a run. Each list has the earliest first."""

    processes: int = 0
    counts: collections.Counter[tuple[str, str, str]] = field(default_factory=collections.Counter)
    found: list[OpCall] = field(default_factory=list)
    raised: list[OpCall] = field(default_factory=list)
    in_flight: list[OpCall] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Trace:
        self = cls()
        for suspects, pattern in ((self.found, "*.found"), (self.raised, "*.raised")):
            suspects.extend(OpCall(**json.loads(path.read_bytes())) for path in folder.glob(pattern))
        for path in folder.glob("*.ledger"):
            self._add(path.read_bytes())
        for suspects in (self.found, self.raised, self.in_flight):
            suspects.sort(key=lambda suspect: suspect.time)
        return self

    def _add(self, ledger: bytes) -> None:
        self.processes += 1
        try:
            for line in ledger[_IN_FLIGHT_BYTES:].splitlines():
                how, op, reason = json.loads(line[_DIGITS:])
                self.counts[how, op, reason] += int(line[:_DIGITS])
            self.in_flight.append(OpCall(**json.loads(ledger.partition(b"\n")[0])))
        except (TypeError, ValueError):  # nothing is in flight, or it is being written just now
            return

    def total(self, how: str) -> int:
        return sum(count for key, count in self.counts.items() if key[0] == how)
