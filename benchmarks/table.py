"""The table that every benchmark adds rows to."""

from __future__ import annotations

import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = tuple[str, str, str, str, str]
HEADINGS = ("Work", "Ours", "Peer", "Ratio", "Reach")
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "TORCHDYNAMO_DISABLE": "1"}
"""Compiling would cost both sides more than all else."""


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
    """Count a command and all that it starts, on one thread."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timed(*command, env=ONE_THREAD)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float
    answer: Any

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.mebibytes:,.0f} MiB"


def cost_of(*command: object, code: int = 0, repeats: int = 1) -> Cost:
    """Measure a whole process that prints JSON. Of several runs, take the quickest."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL, cwd=Path(__file__).parents[1]
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode != code:
                raise RuntimeError(f"{command} exited with {child.returncode}, not {code}")
            output.seek(0)
            costs.append(
                Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, json.loads(output.read() or "null"))
            )
    return min(costs, key=lambda cost: cost.seconds)


def cost_of_harness(*arguments: object, **options: int) -> Cost:
    words = [*arguments]
    words.insert(words.index("--") if "--" in words else len(words), "--json")
    return cost_of(sys.executable, "-m", "harness", *words, **options)


def beside(work: str, ours: Cost, peer_name: str, peer: Cost, reach: str) -> Row:
    ratios = f"{ours.seconds / peer.seconds:.2f} times, in {ours.mebibytes / peer.mebibytes:.2f} times the memory"
    return work, str(ours), f"{peer_name}: {peer}", ratios, reach
