"""The table that every benchmark adds rows to."""

from __future__ import annotations

import itertools
import os
import resource
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

Row = tuple[str, str, str, str, str]
HEADINGS = ("Work", "Ours", "Peer", "Ratio", "Reach")


def show(rows: Iterable[Row]) -> None:
    for row in itertools.chain([HEADINGS, ("---",) * len(HEADINGS)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def timed(*command: object, env: Mapping[str, str] | None = None, cwd: str | Path | None = None) -> tuple[float, str]:
    """Seconds and standard output. A command that fails has measured nothing."""
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, cwd=cwd)
    if done.returncode:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - started, done.stdout


def cpu_seconds(*command: object) -> float:
    """Count a command and all that it starts, on one thread. Compiling would cost both sides more than all else."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timed(*command, env={**os.environ, "OMP_NUM_THREADS": "1", "TORCHDYNAMO_DISABLE": "1"})
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
