"""How often ``diff`` names a layer that does its work twice, and a healthy one, while every core is kept busy."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, timed

SCRIPT = Path(__file__).parents[1] / "tests/scripts/slow_layer.py"
SLOW_RUNS, HEALTHY_RUNS = 10, 30
_BURSTS = "import random, time\nwhile True: bytearray(random.randrange(10**8)); time.sleep(random.random() / 50)"


@contextlib.contextmanager
def _loaded() -> Iterator[None]:
    loads = [subprocess.Popen([sys.executable, "-c", _BURSTS]) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for load in loads:
            load.kill()
            load.wait()


def _named(times: int) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        sides = "--stack=torch1.12-k2", f"--versus=python '{SCRIPT}' {times}"
        _, text = timed(sys.executable, "-m", "harness", "diff", "--json", *sides, f"--out={out}", "--", SCRIPT, 1)
    answer = json.loads(text)
    return [growth["module"] for growth in answer["slower"] + answer["larger"]]


def measure() -> list[Row]:
    with _loaded():
        found = sum(_named(2) == ["3"] for _ in range(SLOW_RUNS))
        alarms = sum(bool(_named(1)) for _ in range(HEALTHY_RUNS))
    return [
        ("`diff` names a layer that is twice as slow, and no other", f"{found} of {SLOW_RUNS} runs", "", "", "9 of 10"),
        ("`diff` names a layer of a healthy model", f"{alarms} of {HEALTHY_RUNS} runs", "", "", "none"),
    ]
