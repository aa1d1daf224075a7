"""``diff`` of the zipformer at its full size on two stacks, and ``--save`` on one, beside plain runs."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.table import ONE_THREAD, Row, cpu_seconds, timed

SCRIPTS = Path(__file__).parents[1] / "tests/scripts"
STACKS = ([f"--matrix={SCRIPTS / 'recipes.toml'}", "--stack=zipformer-torch1.13"], ["--stack=zipformer"])
HARNESS = (sys.executable, "-m", "harness")
_SEEDS = 5
"""How many runs it takes to measure the tolerance is a matter of chance."""


def measure() -> list[Row]:
    fetched = [json.loads(timed(*HARNESS, "stacks", "fetch", "--json", *stack)[1]) for stack in STACKS]
    pythons = [output["stacks"][0]["python"] for output in fetched]
    step = (SCRIPTS / "train_zipformer.py", "--full-size")
    for python in pythons:
        timed(python, step[0], "--help")  # compiles what it imports
    plains, untimed, saving = [], [], []
    with tempfile.TemporaryDirectory() as out:
        sides = [f"--stack={python}" for python in pythons]
        for seed in range(_SEEDS):
            script = ("--", *step, f"--seed={seed}")
            plains.append([cpu_seconds(python, *script[1:]) for python in pythons])
            untimed.append(_cpu_seconds_before_timing(*sides, "--target=cpu", f"--out={out}", *script))
            saving.append(cpu_seconds(*HARNESS, "diff", sides[0], f"--save={out}/baseline", f"--out={out}", *script))
        whole = cpu_seconds(*HARNESS, "diff", *sides, "--target=cpu", f"--out={out}", "--", *step)
    first, second = map(statistics.median, zip(*plains, strict=True))
    return [
        _row("`diff` of the full zipformer, without timing", untimed, first + second, "3 times"),
        _row("The same with its rounds of timing, on one seed", [whole], first + second, ""),
        _row("`diff --save` of the first side", saving, first, "5 times"),
    ]


def _row(work: str, ours: list[float], plain: float, reach: str) -> Row:
    mean = statistics.mean(ours)
    ratio = f"{mean / plain:.1f} times"
    if ours[1:]:
        ratio += f", from {min(ours) / plain:.1f} to {max(ours) / plain:.1f}"
    return work, f"{mean:.0f} s of CPU", f"plain: {plain:.1f} s", ratio, reach


def _cpu_seconds_before_timing(*arguments: object) -> float:
    """Give what ``diff`` has used when it begins to time the layers, or else when it ends."""
    command = [*HARNESS, "diff", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=ONE_THREAD) as child:
        assert child.stdout
        if not any(line.startswith((b"diff: timing both sides", b"Equal")) for line in child.stdout):
            raise SystemExit(f"{command} did not say that the sides are equal")
        fields = Path(f"/proc/{child.pid}/stat").read_text("utf-8").rpartition(")")[2].split()
        child.terminate()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")  # its own, and that of its children that have ended
