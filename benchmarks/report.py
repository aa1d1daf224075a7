"""How long a large report takes to build and to filter. Its results are synthetic, and are thrown away."""

from __future__ import annotations

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.browser import chromium
from benchmarks.table import Row, timed
from harness.common.errors import NotRun
from harness.common.records.journal import Journal
from harness.common.records.result import PASS, Result
from harness.common.records.signature import Failure, Signature
from harness.common.records.stack import Environment, Header

STACKS, CASES = 200, 500
_STAGES, _TARGETS, _FAILING = 50, ("cpu", "cpu-scalar", "cuda:0", "cuda:0+fp16"), 0.02
_REPEATS = 3
# Each filter from its event to the frame after the one that shows its effect.
_TIME_FILTERS = """async () => {
  const form = document.getElementById("filters"), times = [];
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const steps = [["version", "torch=2"], ["gpu", "GPU 1"], ["status", "failed"], ["target", "cuda:0"], ["differences"]];
  for (const [name, value] of [...steps, ...steps.map(([name]) => [name, ""])]) {
    await frame();
    const control = form.elements[name], started = performance.now();
    if (name === "differences") control.checked = value !== ""; else control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    await frame();
    times.push(performance.now() - started);
  }
  return times;
}"""


def write_results(out: Path, stacks: int, cases: int) -> None:
    """On four kinds of machine, with one case in fifty failing."""
    draw = random.Random(0)
    plan = [
        Result(f"test_synthetic.py::test_case[{at // 4}]", _TARGETS[at % 4], f"stage-{at * _STAGES // cases}")
        for at in range(cases)
    ]
    for number in range(stacks):
        name = f"synthetic-{number}"
        machine = {"cpu": "a CPU", "gpus": [{"name": f"GPU {number % 4}", "capability": "8.0"}]}
        versions = {"python": "3.11.0", "torch": f"{1 + number % 2}.{number // 2}.0", "numba": "0.60.0"}
        journal = Journal.of(out, name, machine)
        journal.begin(Header(name, ["harness", "run", f"--stack={name}"], machine, "standard", 0))
        journal.add_environment(Environment({**versions}, packages={f"package-{at}": "1.0" for at in range(60)}))
        journal.add_plan(plan)
        for case in plan:
            errors = {"output": "y", "mean": 1e-7, "worst": 1e-6, "used": round(draw.random(), 3)}
            result = case.with_(status=PASS, seconds=round(draw.uniform(0.4, 0.5), 2), errors=errors)
            if draw.random() < _FAILING:
                signature = Signature("error", "RuntimeError", f"in {case.stage}")
                result = case.failing(Failure(signature, f"RuntimeError: {draw.random()}", "a line of a log\n" * 100))
            journal.add_result(result)
        journal.end()


def _build_seconds(out: Path) -> float:
    return min(timed(sys.executable, "-m", "harness", "report", out)[0] for _ in range(_REPEATS))


def _filter_time(page_file: Path) -> str:
    try:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(page_file.as_uri())
            page.locator("#grid").scroll_into_view_if_needed()
            rounds = [page.evaluate(_TIME_FILTERS) for _ in range(_REPEATS)]
    except NotRun as reason:
        return f"not run: {reason}"
    times = sorted(map(min, zip(*rounds, strict=True)))
    return f"{times[len(times) // 2]:.0f} ms, and {times[-1]:.0f} ms for the slowest"


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole = Path(folder, "tenth"), Path(folder, "whole")
        write_results(tenth, STACKS // 10, CASES)
        write_results(whole, STACKS, CASES)
        small, large = _build_seconds(tenth), _build_seconds(whole)
        filtering = _filter_time(whole / "index.html")
    work = f"A synthetic report of {STACKS} stacks by {CASES} cases"
    return [
        (work, f"{large:.1f} s", f"a tenth of it: {small:.1f} s", f"{large / small:.1f} times", "10 s, and linear"),
        ("A filter on that page, to the next frame", filtering, "", "", "no lag"),
    ]
