"""The last release's cases at ``quick``, beside that release, and on one core and two."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.table import Row, timed

ROOT = Path(__file__).parent.parent
RELEASE, STACK = "2cdf84b", "torch1.13-k2"


def _run(code: Path, *options: str) -> tuple[float, list[dict[str, Any]]]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "harness", "run", f"--stack={STACK}", f"--out={out}", "--json"]
        command.append("--depth=quick")
        timed(*command, "-k", "test_stage and features", cwd=code)  # installs the stack, and compiles the bytecode
        seconds, output = timed(*command, *options, cwd=code)
    return seconds, json.loads(output)["stacks"][0]["results"]


def _row(work: str, ours: float, peer_name: str, peer: float, ratio: str, reach: str) -> Row:
    return work, f"{ours:.0f} s", f"{peer_name}: {peer:.0f} s", ratio, reach


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        released, old_results = _run(Path(folder))
    cases = sorted({f"--case={result['case']}" for result in old_results if "::" in result["case"]})
    alone, results = _run(ROOT, *cases)
    shared, _ = _run(ROOT, *cases, "-j2")
    in_libraries = sum(result.get("own_seconds", 0) for result in results)
    work = "One stack with k2 at `quick`, on the cases of the last release"
    return [
        _row(work, alone, "that release", released, f"{alone / released:.2f} times", "0.6 times"),
        _row("Of that, in the libraries under test", in_libraries, "all", alone, f"{in_libraries / alone:.0%}", ""),
        _row("The same with `-j 2`", shared, "`-j 1`", alone, f"{alone / shared:.2f} times faster", "1.8 times"),
    ]
