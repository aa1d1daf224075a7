"""Example uses of each command, which made the released data and which the tests repeat."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compatibility.surface import json_keys
from tests.support import HARNESS, HERE, ROOT, call, harness, make_wheel, wait_until, write

DATA = Path(__file__).parent / "data"
RELEASES = ("7b892b8", "2cdf84b")
"""The oldest first."""
every_release = pytest.mark.parametrize("release", RELEASES, indirect=True)
last_release = pytest.mark.parametrize("release", RELEASES[-1:], indirect=True)
STACK = "torch1.12-k2"
ON_STACK = f"--stack={STACK}"
FAULT = "--inject=faults.py:break_libraries"
STAGES = (
    *("features", "encoder", "bilstm-encoder", "heads", "ctc-loss", "k2-mmi-loss", "k2-rnnt-loss", "training-loop"),
    *("ctc-greedy", "k2-hlg-decode", "k2-nbest", "torchaudio-alignment"),
)
CASES = (
    *(f"test_pipeline.py::test_stage[{stage}]" for stage in STAGES),
    "test_chain.py::test_chain",
    "test_saved.py::test_lattice[k2-top-sort-lattices/single.pt]",
    "test_properties.py::test_property[label-smoothing-referee]",
    "known/test_torch.py::test_rfft",
    "known/test_k2.py::test_torch_load",
)
RUN_CASES = ("run", ON_STACK, "--target=cpu", FAULT, *(f"--case={case}" for case in CASES))
RUN_COMMAND = ("run", "--stack=current", "--target=cpu", "--", "python", "decode.py", "lattice.txt")
DECODE = ("--", "python", "decode.py", "{}")
REDUCE = ("reduce", "lattice.txt", "-o", "small.txt", HERE, *DECODE)
BISECT = ("bisect", "--package=thing", "--good=1.0", "--bad=1.2", "--", "python", "-c", "import thing")
WAIT = "import os, time\nwhile os.path.exists('wait'): open('waiting', 'w'); time.sleep(0.05)"
OWN_CASES = ("run", HERE, "--target=cpu", "--cases=mine", "-k", "test_mine")
TRANSCRIBE = ("--target=cpu", "--metric=loss (.*)", "--ignore=*.png", "--", "python", "transcribe.py", "{tmp}")
STEP = (ON_STACK, "--target=cpu", "--", "python", "step.py")

WITHOUT_TORCH = {
    "run a failing command": RUN_COMMAND,
    "run a passing command": ("run", HERE, "--", "python", "-c", "pass"),
    "run an untestable command": ("run", HERE, "--", "python", "-c", "exit(125)"),
    "run own cases": OWN_CASES,
    "report": ("report", "cases", "--out=out"),
    "report on a command": ("report", "command", "--out=out"),
    "report with a baseline": ("report", "slow", "--baseline=fast", "--out=out"),
    "report with less tested": ("report", "fast", "--baseline=slow", "--out=out"),
    "report with expectations": ("report", "cases", "--expectations=expectations.toml", "--out=out"),
    "doctor": ("doctor", "paste.txt"),
    "bisect": BISECT,
    "inspect a lattice": ("inspect", "lattice.txt"),
    "inspect bad data": ("inspect", "lattice.txt", "--vocab-size=2"),
    "inspect a batch": ("inspect", ROOT / "fixtures/batches/lhotse.pt"),
    "inspect a capture": ("inspect", "capture.pt"),
    "inspect an example": ("inspect", "example.npz"),
    "inspect a missing file": ("inspect", "absent.pt"),
    "compare equal files": ("compare", "lattice.txt", "lattice.txt"),
    "compare different files": ("compare", "lattice.txt", "other.txt"),
    "reduce": REDUCE,
    "reduce a file that passes": ("reduce", "other.txt", "-o", "small.txt", HERE, *DECODE),
    "bundle a script": ("bundle", "lattice.txt", "-o", "new.zip", HERE, *DECODE),
    "replay a bundled script": ("replay", "script-bundle.zip", HERE, "--yes", "--repeat=1"),
    "run a suite": ("run", "--stack=current", "--target=cpu", "--", "python", "-m", "pytest", "suite.py"),
    "save a baseline": ("diff", HERE, "--save=new-baseline", *TRANSCRIBE),
    "diff with a baseline": ("diff", HERE, "--baseline=text-baseline", *TRANSCRIBE),
    "diff of other words": ("diff", HERE, "--baseline=text-baseline", *TRANSCRIBE, "hat"),
    "stacks list": ("stacks", "list", "--matrix=matrix.toml"),
    "stacks plan": ("stacks", "plan", "--stack=thing=1.0"),
    "stacks fetch": ("stacks", "fetch", HERE),
    "stacks prune": ("stacks", "prune"),
}
WITH_TORCH = {
    "run cases": RUN_CASES,
    # A random operation cannot be checked, and so shows the keys of `not_checked`.
    "locate": ("locate", ON_STACK, "--", "python", "-c", "import torch; torch.rand(1); import select_rows"),
    "replay a capture": ("replay", "capture.pt", ON_STACK, "--yes", "--repeat=1"),
    "replay a located call": ("replay", "located.pt", ON_STACK, "--yes", "--repeat=1"),
    "replay a bundled capture": ("replay", "capture-bundle.zip", "--yes", "--repeat=1"),
    "replay on another stack": ("replay", "script-bundle.zip", ON_STACK, "--yes", "--repeat=1"),
    "replay an example": ("replay", "example.npz", ON_STACK, "--target=cpu", FAULT, "--repeat=1"),
    "diff of a model": ("diff", "--baseline=model-baseline", *STEP),
    "diff of another model": ("diff", "--baseline=model-baseline", *STEP, "1.01"),
}
EXAMPLES = {**WITHOUT_TORCH, **WITH_TORCH}


def lay_out(release):
    """Copy a release's files into the working folder, with the inputs that it and earlier ones were given."""
    for earlier in RELEASES[: RELEASES.index(release) + 1]:
        shutil.copytree(DATA / earlier / "inputs", ".", dirs_exist_ok=True)
    shutil.copytree(DATA / release, ".", dirs_exist_ok=True)
    write("mine/test_mine.py", Path("own_cases.py").read_text())
    write("other.txt", Path("lattice.txt").read_text().replace("1 2 3 7", "1 2 9 7"))
    for results in Path().glob("cases/results/*"):
        _write_passing_run(results, "fast", cases=12, seconds=1)
        _write_passing_run(results, "slow", cases=13, seconds=9)


def _write_passing_run(results, folder, cases, seconds):
    """Make up a whole run with no failure, so that a report has a recommendation and a slowdown to show."""
    header, environment, *rest = map(json.loads, results.read_text("utf-8").splitlines())
    lines = [header | {"selection": [], "injected": None}, environment]
    for number in range(cases):
        stage, taken = ("encoder", seconds) if number < 2 else ("heads", 1)
        result = {"case": f"test_{number}", "target": "cpu", "stage": stage, "status": "pass", "seconds": taken}
        lines.append({"type": "result", "kind": "check", **result})
    lines += [line for line in rest if line.get("kind") == "probe" or line["type"] == "end"]
    write(f"{folder}/results/{results.name}", "".join(f"{json.dumps(line)}\n" for line in lines))


def private_variables():
    """Make a local index, and return the variables that select it and an empty cache.

    Release 1.1 of ``thing`` waits while a file named ``wait`` exists, and 1.2 is broken.
    """
    releases = [("thing", "1.0", ""), ("thing", "1.1", WAIT), ("thing", "1.2", "raise ValueError('broken')")]
    releases += [(tool, "99.0", "") for tool in ("numpy", "pytest", "pytest_xdist", "hypothesis")]
    shutil.rmtree("index", ignore_errors=True)
    for day, (name, version, source) in enumerate(releases, 1):
        wheel = make_wheel(f"index/{name.replace('_', '-')}", name, version, source)
        with wheel.with_name("index.html").open("a") as page:
            page.write(f'<a href="{wheel.name}" data-upload-time="2020-01-{day:02}T12:00:00Z">{wheel.name}</a>\n')
    return {
        **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"), ""),
        **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"), Path("index").resolve().as_uri()),
        "PIP_CONFIG_FILE": os.devnull,
        "HARNESS_CACHE_DIR": str(Path("cache").resolve()),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }


def with_json(arguments):
    """Add ``--json`` before any command that follows ``--``."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return (*arguments[:end], "--json", *arguments[end:])


def run_example(name):
    """Run an example in the working folder, which must have been laid out."""
    arguments = EXAMPLES[name]
    variables = {"CUDA_VISIBLE_DEVICES": "", "VIRTUAL_ENV": sys.prefix}
    if arguments[0] in ("bisect", "stacks"):
        variables |= private_variables()
    return harness(*with_json(arguments), env=variables)


def outcome_of(name):
    """Run an example, and assert that it has the exit code and every JSON key of the release that is laid out."""
    before, now = released("surface.json")["examples"][name], run_example(name)
    assert now.code == before["exit code"], now.err
    assert sorted(set(before["keys"]) - json_keys(now.json)) == []
    return now


def interrupted_bisect(variables):
    """Press Ctrl-C on a search that has judged both ends, and return its exit code."""
    Path("wait").touch()
    with subprocess.Popen(
        [*HARNESS, *with_json(BISECT)],
        env={**os.environ, **variables},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as search:
        try:
            wait_until(lambda: Path("waiting").exists() or search.poll() is not None)
        finally:
            search.send_signal(signal.SIGINT)
    Path("wait").unlink()
    return search.returncode


@functools.cache
def stack_python():
    return harness("stacks", "fetch", ON_STACK, "--json").stack["python"]


def run_script(*arguments, env=None):
    """Run a script on the real stack, with no harness on its path."""
    return call(stack_python(), *arguments, env={"PYTHONPATH": "", **(env or {})})


def released(name):
    """Read a file of the release that is laid out."""
    return json.loads(Path(name).read_text("utf-8"))
