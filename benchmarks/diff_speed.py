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


def measure() -> list[Row]:
    fetched = [json.loads(timed(*HARNESS, "stacks", "fetch", "--json", *stack)[1]) for stack in STACKS]
    pythons = [output["stacks"][0]["python"] for output in fetched]
    step = (SCRIPTS / "train_zipformer.py", "--full-size")
    for python in pythons:
        timed(python, step[0], "--help")  # compiles what it imports
    plains = [statistics.median(cpu_seconds(python, *step) for _ in range(3)) for python in pythons]
    with tempfile.TemporaryDirectory() as out:
        sides = [f"--stack={python}" for python in pythons]
        untimed, whole = _cpu_seconds_of_diff(*sides, "--target=cpu", f"--out={out}", "--", *step)
        saving = cpu_seconds(*HARNESS, "diff", sides[0], f"--save={out}/baseline", f"--out={out}", "--", *step)
    return [
        _row(
            "`diff` of the full zipformer, on torch 1.13.1 and 2.7.1, without timing", untimed, sum(plains), "3 times"
        ),
        _row("The same with its rounds of timing", whole, sum(plains), ""),
        _row("`diff --save` of the first", saving, plains[0], "5 times"),
    ]


def _row(work: str, ours: float, plain: float, reach: str) -> Row:
    return work, f"{ours:.0f} s of CPU", f"plain: {plain:.1f} s", f"{ours / plain:.1f} times", reach


def _cpu_seconds_of_diff(*arguments: object) -> tuple[float, float]:
    """Give what ``diff`` has used when it begins to time the layers, and when it ends."""
    command, before_timing = [*HARNESS, "diff", *map(str, arguments)], None
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=ONE_THREAD) as child:
        assert child.stdout
        for line in child.stdout:
            if b"timing both sides" in line and before_timing is None:
                before_timing = _used_so_far(child.pid)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        whole = _used_so_far(child.pid)
    if child.returncode:
        raise SystemExit(f"{command} exited with {child.returncode}")
    return before_timing or whole, whole


def _used_so_far(pid: int) -> float:
    """Give the CPU seconds of a process, and of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text("utf-8").rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
