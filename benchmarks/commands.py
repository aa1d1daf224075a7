"""The commands that should answer at once."""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.table import Row, timed

PASTE = """\
  File "/env/lib/python3.8/site-packages/numba/cuda/dispatcher.py", line 569, in __getitem__
TypeError: unhashable type: 'list'
PyTorch version: 1.12.1+cu113
numba==0.56.0
"""
LOG_LINE = "2024-01-01 12:00:00,000 INFO [train.py:876] Epoch 1, batch 50, loss[loss=0.25, over 7000.00 frames]\n"


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def median(*arguments: object, runs: int = 5) -> float:
            return statistics.median([timed(sys.executable, *arguments)[0] for _ in range(runs + 1)][1:])

        paste, log = folder / "paste.txt", folder / "log.txt"
        paste.write_text(PASTE + "".join(f"package{number}==1.0\n" for number in range(400)))
        log.write_text((LOG_LINE * (50_000_000 // len(LOG_LINE))).join(["", PASTE, ""]))
        resume = ["run", "--depth=quick", "-j2", "--resume", f"--out={folder / 'out'}"]
        works = [
            ("`--help`", ["--help"], "0.3 s"),
            ("`doctor` on a paste of 400 packages", ["doctor", paste], "0.5 s"),
            ("`doctor` on a log of 100 MB", ["doctor", log], "seconds"),
            ("`--resume` of the default matrix, with nothing left", resume, "1 s"),
        ]
        bare = median("-c", "pass")
        times = [median("-m", "harness", *arguments) for _, arguments, _ in works]  # type: ignore[misc]
    return [
        (work, f"{seconds:.2f} s", f"starting Python: {bare:.2f} s", f"{seconds / bare:.0f} times", reach)
        for (work, _, reach), seconds in zip(works, times, strict=True)
    ]
