"""Slots, a shared cache and output folder, offline nodes, and stacks behind a prefix."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.common.system.hardware import Gpu, Machine, usable_cores
from harness.runner.local import plan_slots
from harness.runner.stack_run import confined
from harness.stacks.stack import Stack
from tests.failures import K2, python_of
from tests.support import HARNESS, HERE, call, harness, make_wheel, needs, run, wait_until, write

A100, T4 = Gpu("A100", "8.0"), Gpu("T4", "7.5")
SMALL = "--stack=python={}.{}".format(*sys.version_info)
WAITS = (
    "--",
    "python",
    "-c",
    "import os, time\nwhile not os.path.exists('go'): open('waiting', 'w'); time.sleep(0.05)",
)


@pytest.mark.parametrize(
    ("gpus", "targets", "cores", "gibibytes", "shares"),
    [
        ((), [], 8, 64, [None] * 4),
        ((), [], 2, 64, [None] * 2),
        ((), [], 8, 2, [None]),
        ((A100,) * 2, [], 8, 64, [(0,), (1,)]),
        ((A100,) * 8, ["cuda"], 8, 64, [(0, 1), (2, 3), (4, 5), (6, 7)]),
        ((A100,) * 2, ["cpu"], 8, 64, [None] * 4),
        ((A100,) * 2, ["cuda:1"], 8, 64, [None]),
        ((A100, T4), [], 8, 64, [None]),
    ],
)
def test_four_jobs_stay_within_the_machine(gpus, targets, cores, gibibytes, shares):
    assert plan_slots(4, targets, Machine("Linux", "a CPU", gpus), cores, gibibytes * 2**30).gpus == shares


@pytest.mark.parametrize(("inherited", "visible"), [(None, "1"), ("5, 3", "3"), ("GPU-aa,GPU-bb", "GPU-bb")])
def test_a_share_lies_within_the_inherited_gpus(inherited, visible):
    stack = Stack(Path("python"), {}, machine=Machine("Linux", "a CPU", (A100, A100)))
    own = confined(stack, (1,), {"CUDA_VISIBLE_DEVICES": inherited} if inherited else {})
    assert (own.variables, own.machine.gpus) == ({"CUDA_VISIBLE_DEVICES": visible}, (A100,))


def test_no_visible_gpu_stays_none():
    check = "import os; assert os.environ['CUDA_VISIBLE_DEVICES'] == ''"
    assert run(HERE, SMALL, "-j2", "--", "python", "-c", check, env={"CUDA_VISIBLE_DEVICES": ""}).code == 0


NOTE_EACH_CASE = """
    import os, signal, time

    def inject():
        import harness.instack.target.worker as worker

        def wait_for_workers(count):
            deadline = time.monotonic() + 120
            while len(set(open(os.environ["CALLS"]).read().split())) < count and time.monotonic() < deadline:
                time.sleep(0.05)

        def resolve(function):
            with open(os.environ["CALLS"], "a") as calls:
                print(os.getpid(), file=calls)
            # However slowly a process starts, the others must not take all the cases meanwhile.
            wait_for_workers(3 if os.path.exists("killed") else 2)
            time.sleep(0.1)
            if function.endswith(":arc_sort") and not os.path.exists("killed"):
                open("killed", "w")
                os.kill(int(open(f"/proc/{os.getppid()}/stat").read().split()[3]), signal.SIGKILL)
            return worker.resolve(function)

        import __main__
        __main__.resolve = resolve
"""


@pytest.mark.stacks
@pytest.mark.skipif(usable_cores() < 2, reason="-j takes no more slots than there are cores")
def test_one_stack_shares_its_cases_between_slots_and_survives_the_death_of_one():
    write("noting.py", NOTE_EACH_CASE)
    selection = ("--depth=quick", "--target=cpu", "-k", "test_property and not (numba or specaugment or rnnt)")
    options = ("--inject=noting.py:inject", "-j2")
    outcome = run(f"--stack={python_of(K2)}", *selection, *options, env={"CALLS": str(Path("calls").resolve())})
    assert [
        (result["stage"], result["status"]) for result in outcome.stack["results"] if result["status"] != "pass"
    ] == [("k2-arc-sort", "crash")]
    lines = [json.loads(line) for line in next(Path("harness-out/results").glob("*.jsonl")).open()]
    cases = [line["case"] for line in lines if line["type"] == "result" and "test_property" in line["case"]]
    assert len(cases) == len(set(cases))
    calls = Path("calls").read_text().split()
    assert len(list(itertools.groupby(calls))) > len(set(calls)) == 3  # they took turns, and one was replaced


@pytest.fixture
def _own_cache(monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(Path("caché dir").resolve()))


@pytest.mark.usefixtures("_own_cache")
def test_two_runs_share_a_cache_and_a_folder_and_pruning_spares_them():
    command = [*HARNESS, "run", SMALL, *WAITS]
    with open("log", "w") as log, subprocess.Popen(command) as first, subprocess.Popen(command, stderr=log) as second:
        try:
            wait_until(Path("waiting").exists)
            pruned = harness("stacks", "prune", "--days=0", "--json").json
        finally:
            Path("go").touch()
    assert (first.returncode, second.returncode, pruned["removed"], len(pruned["in_use"])) == (0, 0, [], 2)
    assert harness("report", "harness-out", "--json").stack["verdict"] == "works"
    assert harness("stacks", "prune", "--json").json["removed"] == []
    assert harness("stacks", "prune", "--max-size=0", "--json").json["bytes_after"] == 0
    assert run(SMALL, *WAITS).code == 0


def test_a_cache_that_must_copy_says_so(monkeypatch):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
        pytest.skip("there is no second file system")
    cache = Path("/dev/shm", f"harness-test-{os.getpid()}")
    try:
        outcome = harness("stacks", "fetch", SMALL, env={"HARNESS_CACHE_DIR": str(cache)})
    finally:
        shutil.rmtree(cache, ignore_errors=True)
    assert "so this stack takes its full" in outcome.err


@pytest.mark.usefixtures("_own_cache")
@pytest.mark.parametrize("offline", ["", "1"])
def test_a_fetched_stack_runs_with_no_network_and_a_read_only_cache(offline):
    assert harness("stacks", "fetch", SMALL, "--for-gpu").code == 0
    cache = os.environ["HARNESS_CACHE_DIR"]
    node = needs("bwrap", "--dev-bind", "/", "/", "--ro-bind", cache, cache, "--unshare-net")
    env = {"HARNESS_OFFLINE": offline, "UV_CACHE_DIR": str(Path("empty").resolve()), "UV_HTTP_RETRIES": "0"}
    only_loopback = "import socket; assert [name for _, name in socket.if_nameindex() if name.startswith('e')] == []"
    outcome = call(*node, *HARNESS, "run", SMALL, "--", "python", "-c", only_loopback, env=env)
    assert (outcome.code, "using the last lock" in outcome.err) == (0, True)


@pytest.mark.usefixtures("_own_cache")
def test_a_stack_behind_bubblewrap_with_its_own_tmp_and_no_variables():
    needs("bwrap", "--ro-bind", "/", "/")
    write(
        "mine/test_mine.py",
        "import os, extra\ndef test_inside(): assert os.environ['INSIDE']\ndef test_dies(): os.abort()",
    )
    python = Path(sys.base_prefix, "bin/python3")
    prefix = "--stack=bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp"
    prefix += f" --ro-bind {sys.base_prefix} {sys.base_prefix}"
    prefix += " --clearenv --setenv INSIDE 1 --setenv PATH /usr/bin:/bin --bind {cwd} {cwd} --chdir /"
    outcome = run(f"{prefix} {python}", f"--with={make_wheel('w', 'extra', '1')}", "--cases=mine", "-k", "test_mine")
    assert {name: result["status"] for name, result in outcome.by_name().items()} == {
        "test_inside": "pass",
        "test_dies": "crash",
    }
    blind = run(f"{prefix} --tmpfs {{cache}} {python}", "--", "python", "-V")
    assert (blind.code, "that sees" in blind.err) == (125, True)


def test_a_prefix_that_hands_its_arguments_to_a_shell_as_sge_does():
    write("rsh", '#!/bin/sh\ncd / && exec env -i PATH=/usr/bin:/bin sh -c "$*"\n').chmod(0o755)
    matrix = write("m.toml", f'[stacks.far]\ncommand = ["./rsh", "{sys.executable}"]')
    outcome = run(
        f"--matrix={matrix}", "--", "python", "-c", "import sys; open('got', 'w').write(sys.argv[1])", "a 'b' $(c)"
    )
    assert (outcome.code, Path("got").read_text()) == (0, "a 'b' $(c)")
