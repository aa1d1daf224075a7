"""Inject each fault in turn into a real stack, run the cases until one fails, and score the outcome."""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

FAULTS = Path(__file__).with_name("faults")
STACK = "torch1.13-k2"
# The default targets that add a kind of fault. Leaving out the others saves time, and can only lower the score.
TARGETS = ["--target=cpu", "--target=cudasim", "--target=cpu+bf16"]
LEAST_CAUGHT, LEAST_PINNED = 0.95, 0.90


@dataclass(frozen=True)
class Outcome:
    injected_fault: str
    caught: bool
    pinned: bool
    status: str | None = None
    stage: str | None = None
    case: str | None = None
    target: str | None = None


def declared_faults() -> dict[str, tuple[str, ...]]:
    """``FILE:FUNCTION`` and the stages that would pin it."""
    return {
        f"{path.name}:{name}": function.stages
        for path in sorted(FAULTS.glob("[!_]*.py"))
        for name, function in vars(importlib.import_module(f"{__package__}.faults.{path.stem}")).items()
        if hasattr(function, "stages")
    }


def first_failure(injection: list[str], jobs: int) -> dict[str, str] | None:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "harness", "run", f"--stack={STACK}", *injection, *TARGETS, f"--jobs={jobs}"]
        done = subprocess.run(
            [*command, "-x", "--timeout=30", "--json", f"--out={out}"], capture_output=True, text=True
        )
    if done.returncode not in (0, 1):
        sys.exit(f"{' '.join(injection)} could not be tried:\n{done.stderr}")
    (stack,) = json.loads(done.stdout)["stacks"]
    return next((result for result in stack["results"] if "signature" in result), None)


def try_fault(name: str, stages: tuple[str, ...], jobs: int) -> Outcome:
    failure = first_failure([f"--inject={FAULTS / name}"], jobs)
    if failure is None:
        outcome = Outcome(name, caught=False, pinned=False)
    else:
        stage = failure.get("step") or failure["stage"]
        outcome = Outcome(name, True, stage in stages, failure["status"], stage, failure["case"], failure["target"])
    verdict = "pinned" if outcome.pinned else "caught elsewhere" if outcome.caught else "MISSED"
    print(
        f"injected {name}: {verdict}" + (f", {outcome.stage}: {failure['reason'][:160]!r}" if failure else ""),
        flush=True,
    )
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the faults whose name has this in it")
    parser.add_argument("-j", type=int, default=1, help="faults to try side by side")
    parser.add_argument("--save", type=Path, help="write the outcomes to this JSON file")
    arguments = parser.parse_args()
    faults = {name: stages for name, stages in declared_faults().items() if arguments.k in name}
    if not faults:
        parser.error(f"no fault has {arguments.k!r} in its name")

    with ThreadPoolExecutor(arguments.j) as pool:
        control = pool.submit(first_failure, [], arguments.j)
        outcomes = list(pool.map(lambda name: try_fault(name, faults[name], arguments.j), faults))
    if alarm := control.result():
        sys.exit(f"{STACK} fails with no fault injected, so nothing counts as caught: {alarm['reason']}")
    caught, pinned = sum(one.caught for one in outcomes), sum(one.pinned for one in outcomes)
    print(f"Of {len(outcomes)} injected faults, {caught} were caught and {pinned} pinned to the right stage.")
    if arguments.save:
        saved = {"format": 1, "stack": STACK, "caught": caught, "pinned": pinned, "faults": list(map(asdict, outcomes))}
        arguments.save.write_text(json.dumps(saved, indent=1) + "\n", "utf-8")
    return 0 if caught >= LEAST_CAUGHT * len(outcomes) and pinned >= LEAST_PINNED * len(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
