"""``locate`` beside a plain run of the published zipformer, at the size that icefall trains by default."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.table import Row, cpu_seconds, timed

SCRIPTS = Path(__file__).parents[1] / "tests" / "scripts"
STACK = (f"--matrix={SCRIPTS / 'recipes.toml'}", "--stack=zipformer-k2")
STEPS = 2


def measure() -> list[Row]:
    harness = (sys.executable, "-m", "harness")
    python = json.loads(timed(*harness, "stacks", "fetch", *STACK, "--json")[1])["stacks"][0]["python"]
    script = SCRIPTS / "train_zipformer.py"
    timed(python, script, "--help")  # compiles what it imports
    with tempfile.TemporaryDirectory() as out:
        (plain, plain_rest), (ours, our_rest) = (
            [cpu_seconds(*start, script, "--full-size", f"--steps={steps}") for steps in (STEPS, 0)]
            for start in ([python], [*harness, "locate", *STACK, f"--out={out}", "--"])
        )
    works = [
        (f"`locate` on zipformer: {STEPS} steps and a decode", ours, plain),
        ("One of those steps alone", (ours - our_rest) / STEPS, (plain - plain_rest) / STEPS),
    ]
    return [
        (work, f"{checked:.1f} s of CPU", f"a plain run: {alone:.1f} s", f"{checked / alone:.1f} times", "10 times")
        for work, checked, alone in works
    ]
