"""Crashes, hangs and kills, in real processes. The stack is the tests' own Python."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import HARNESS, HERE, ROOT, call, run, run_own_cases, wait_until, write

WAYS_TO_FAIL = """
    import ctypes, os, sys
    import pytest

    def abort(on=None):
        os.write(2, b"[F] /k2/csrc/top_sort.cu:324:Sort() Check failed: present[0] == 1 (0 vs. 1)\\n")
        os.abort()

    def segfault(on=None): ctypes.string_at(0)
    def hang(on=None): ctypes.PyDLL(None).sleep(600)  # holds the interpreter's lock
    def leave(on=None): os._exit(0)
    def throw(on=None): raise ValueError("no 7")
    def fine(on=None): return 1

    WAYS = [abort, segfault, hang, leave, throw, fine]

    @pytest.mark.parametrize("way", WAYS)
    def test_here(way): way()

    @pytest.mark.parametrize("way", WAYS)
    def test_on_target(way, target): target.run(way)
"""
SIGNATURES = {
    "abort": ("crash", "SIGABRT", "top_sort.cu: Check failed: present[N] == N (N vs. N)", "test_mine.py:abort"),
    "segfault": ("crash", "SIGSEGV", "", "__init__.py:string_at"),
    "hang": ("timeout", "Timeout", "no answer in the time allowed", "test_mine.py:hang"),
    "leave": ("crash", "Exit", "the process ended with code N", ""),
    "throw": ("error", "ValueError", "no N", "test_mine.py:throw"),
}
TWELVE_CRASHES = """
    import os, pytest

    def test_before(): assert os.getpid()

    @pytest.mark.parametrize("number", range(12))
    def test_crash(number): os.abort()

    def test_after(): assert os.getpid()
"""
LINGERING = """
    import os, pathlib, subprocess, sys, time

    def linger(on):
        if not os.path.exists("pids"):
            escaped = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
            pathlib.Path("draft").write_text(f"{os.getpid()} {os.getppid()} {escaped.pid}")
            os.rename("draft", "pids")
            time.sleep(600)

    def test_first(): open("runs", "a").write("x")
    def test_in_flight(target): target.run(linger)
"""


def plain_pytest(source, *arguments):
    write("mine/test_mine.py", source)
    options = ["-k", "test_mine", "--target=cpu", "--results=out", *arguments]
    code = call(sys.executable, "-m", "pytest", ROOT / "cases", "mine", "-c", ROOT / "cases/pytest.ini", *options).code
    outcome = call(*HARNESS, "report", "out", "--json")
    outcome.code = code
    return outcome


RUNNERS = {
    "harness": lambda source, timeout: run_own_cases(source, "--target=cpu", f"--timeout={timeout}"),
    "xdist": lambda source, timeout: plain_pytest(source, "-n1", f"--case-timeout={timeout}"),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_way_to_fail_gets_its_status_and_signature(runner):
    outcome = RUNNERS[runner](WAYS_TO_FAIL, 4)
    results = outcome.by_name()
    for test in ("test_here", "test_on_target"):
        assert results[f"{test}[fine]"]["status"] == "pass"
        assert {way: tuple(results[f"{test}[{way}]"]["signature"].values()) for way in SIGNATURES} == SIGNATURES
    assert (outcome.code, outcome.stack["verdict"]) == (1, "broken")


@pytest.mark.parametrize("runner", RUNNERS)
def test_twelve_crashes_in_a_row_lose_no_other_case(runner):
    outcome = RUNNERS[runner](TWELVE_CRASHES, 60)
    assert [result["status"] for result in outcome.stack["results"]] == ["pass", *["crash"] * 12, "pass"]
    assert outcome.code == 1


def test_a_file_that_cannot_be_collected_costs_only_itself():
    write("mine/test_aborts.py", "import os; os.abort()")
    write("mine/test_lacks.py", "import absent_module")
    write("mine/test_raises.py", "raise KeyError")
    results = run_own_cases("def test_fine(): assert True").by_name()
    assert {name: result["status"] for name, result in results.items()} == {
        "mine/test_aborts.py": "crash",
        "mine/test_lacks.py": "not-run",
        "mine/test_raises.py": "error",
        "test_fine": "pass",
    }
    assert results["mine/test_lacks.py"]["reason"] == "absent_module is not installed"


def test_a_file_that_kills_xdists_workers_ends_the_run():
    outcome = plain_pytest("import os; os.abort()", "-n1")
    assert (outcome.code, [failure["status"] for failure in outcome.failures]) == (1, ["crash"])


def test_ids_that_change_between_collections_do_not_restart_for_ever():
    source = "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid(), -os.getpid()])\ndef test_it(n): os.abort()"
    assert [result["status"] for result in run_own_cases(source).stack["results"]] == ["crash", "not-run"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("atexit.register(os.abort)", "crash"), ("threading.Thread(target=time.sleep, args=[600]).start()", "timeout")],
)
def test_a_failure_after_the_last_case(ending, status):
    outcome = run_own_cases(f"import atexit, os, threading, time\ndef test_it(): {ending}", "--timeout=3")
    assert (outcome.code, [failure["status"] for failure in outcome.failures]) == (1, [status])


def test_a_poisoned_context_costs_one_case():
    """With a stand-in for torch, whose synchronize fails from the first device assert on."""
    source = """
        import sys, types

        def poison(on=None):
            def synchronize(): raise RuntimeError("CUDA error: device-side assert triggered")
            cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=synchronize)
            sys.modules["torch"] = types.SimpleNamespace(cuda=cuda, Tensor=bytes)

        def clean(on=None): assert "torch" not in sys.modules

        def test_here(): poison()
        def test_next_here(): clean()
        def test_on_target(target): target.run(poison)
        def test_next_on_target(target): target.run(clean)
    """
    results = run_own_cases(source, "--target=cpu").stack["results"]
    assert [result["status"] for result in results] == ["crash", "pass", "crash", "pass"]
    assert all("device-side assert" in result["reason"] for result in results[::2])


def is_alive(pid):
    return os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize(("signal_number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9), (signal.SIGTERM, -15)])
def test_a_kill_loses_only_the_case_in_flight_and_leaves_no_process(signal_number, code):
    write("mine/test_mine.py", LINGERING)
    arguments = [HERE, "--cases=mine", "-k", "test_mine", "--target=cpu"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job ignores it)
    with subprocess.Popen([*HARNESS, "run", *arguments], preexec_fn=restore) as controller:
        wait_until(Path("pids").exists)
        controller.send_signal(signal_number)
    assert controller.returncode == code
    wait_until(lambda: not any(map(is_alive, Path("pids").read_text().split())), 20)

    if signal_number != signal.SIGKILL:
        assert json.loads(Path("harness-out/report.json").read_text())["stacks"][0]["verdict"] == "not-run"
    saved = call(*HARNESS, "report", "harness-out", "--json").stack
    assert [result["status"] for result in saved["results"]] == ["pass", "not-run"]
    assert (saved["verdict"], saved["reason"]) == ("not-run", "the run was cut short")

    resumed = run(*arguments, "--resume")
    assert (resumed.code, resumed.stack["verdict"], Path("runs").read_text()) == (0, "works", "x")
