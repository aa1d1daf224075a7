"""Run the default stacks at ``quick`` with many seeds. They pass every check, so any failure is a false alarm."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness.common.system.hardware import usable_cores


def run_with(seed: int, jobs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "harness", "run", "--depth=quick", f"--seed={seed}", f"--out={out}", "--json"]
        # No other case takes the seed, so once is enough for those.
        command += ["-k", "test_operations or test_property or test_ladder or test_launch_shapes"] if seed else []
        done = subprocess.run(command, capture_output=True, text=True, env=sharing_cores(jobs))
    stacks = json.loads(done.stdout)["stacks"]
    verdicts = (f"{stack['name']} {stack['verdict']} {stack['reason'] or ''}".strip() for stack in stacks)
    print(f"seed {seed}: {', '.join(verdicts)}", flush=True)
    return [{**stack, "seed": seed} for stack in stacks]


def sharing_cores(jobs: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(max(1, usable_cores() // jobs)), **os.environ}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30, help="how many seeds")
    parser.add_argument("-j", type=int, default=1, help="seeds to run side by side")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.j) as pool:
        runs = [
            run for runs in pool.map(lambda seed: run_with(seed, arguments.j), range(arguments.count)) for run in runs
        ]
    # A caveat is a known issue that its probe has shown, and so no false alarm.
    alarms = sum(run["verdict"] not in ("works", "caveats") for run in runs)
    print(f"{len(runs)} runs, {alarms} of them with an alarm. The largest shares of a budget that were used:")
    shares: dict[tuple[str, str], tuple[float, str]] = {}
    for run in runs:
        for result in run["results"]:
            key, used = (run["name"], result["case"]), result.get("errors", {}).get("used", 0)
            shares[key] = max(shares.get(key, (0, "")), (used, f"{result['target']}, seed {run['seed']}"))
    for (name, case), (used, where) in sorted(shares.items(), key=lambda item: item[1], reverse=True)[:5]:
        print(f"  {used:.2f}  {name}, {case}, {where}")
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
