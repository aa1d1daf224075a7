"""``diff`` of the zipformer at its full size on two stacks, and ``--save`` on one, beside plain runs."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.table import Row, cpu_seconds, timed

SCRIPTS = Path(__file__).parents[1] / "tests/scripts"
STACKS = ([f"--matrix={SCRIPTS / 'recipes.toml'}", "--stack=zipformer-torch1.13"], ["--stack=zipformer"])
HARNESS = (sys.executable, "-m", "harness")


def measure() -> list[Row]:
    fetched = [json.loads(timed(*HARNESS, "stacks", "fetch", "--json", *stack)[1]) for stack in STACKS]
    pythons = [output["stacks"][0]["python"] for output in fetched]
    step = (SCRIPTS / "train_zipformer.py", "--full-size")
    for python in pythons:
        timed(python, step[0], "--help")  # compiles what it imports
    plains = [cpu_seconds(python, *step) for python in pythons]
    plain = sum(plains)
    with tempfile.TemporaryDirectory() as out:
        sides = [f"--stack={python}" for python in pythons]
        ours = cpu_seconds(*HARNESS, "diff", *sides, "--target=cpu", f"--out={out}", "--", *step)
        saving = cpu_seconds(*HARNESS, "diff", sides[0], f"--save={out}/baseline", f"--out={out}", "--", *step)
    work = "`diff` of two steps and a decode of the full zipformer, on torch 1.13.1 and 2.7.1"
    return [
        (work, f"{ours:.0f} s of CPU", f"a plain run on each: {plain:.0f} s", f"{ours / plain:.1f} times", "3 times"),
        (
            "`diff --save` of the first",
            f"{saving:.0f} s of CPU",
            f"{plains[0]:.0f} s",
            f"{saving / plains[0]:.1f} times",
            "5 times",
        ),
    ]
