"""Builds small checkouts with a real compiler, and reads what their builds print."""

import re
import shutil
from pathlib import Path

import pytest

from harness.stacks.uv.build_log import BuildProgress, first_error
from tests.support import HERE, call, harness, make_wheel, run, write

BACKEND = """
    import pathlib, shutil, subprocess, time

    def build_wheel(folder, *_, **__):
        print("[ 50%] Building C object fast.c.o", flush=True)
        time.sleep(1.5)
        if subprocess.call(["cc", "-fsyntax-only", "fast.c"]):
            print("note: required from here\\n" * 60000)
            raise Exception("Failed to build it")
        return pathlib.Path(shutil.copy("fast-1.0-py3-none-any.whl", folder)).name
"""


@pytest.fixture
def checkout(monkeypatch, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    monkeypatch.setenv("HARNESS_CACHE_DIR", str(tmp_path / "cache"))
    write("fast/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    write("fast/backend.py", BACKEND)
    write("fast/fast.c", "int fine;\nint first = not_declared;\nint second = nor_this;\n")
    return make_wheel("fast", "fast", "1.0").parent


@pytest.mark.parametrize("stack", ["--stack=numpy=latest", HERE], ids=["built", "existing"])
def test_a_failed_build_gives_its_first_error_and_its_log(checkout, stack):
    checkout = checkout.rename(checkout.with_name("fast-" + "x" * 100))  # longer than a line of uv's
    outcome = harness("stacks", "fetch", stack, f"--with={checkout}")
    assert outcome.code == 125
    assert re.search(r"could not build .*fast.*: fast\.c:2:\d+: error: .*not_declared", outcome.out)
    assert "nor_this" in Path(re.search(r"the whole log is (.*)\)", outcome.out)[1]).read_text()


def test_a_build_shows_progress_and_the_results_say_that_it_is_from_source(checkout):
    write("fast/fast.c", "int fine;\n")
    for command in ("init", "add .", "-c user.name=test -c user.email=test commit -m first", "tag -m 1 v1 --no-sign"):
        call("git", *command.split(), cwd=checkout)
    commit = call("git", "rev-parse", "--short=10", "HEAD", cwd=checkout).out.strip()
    write("fast/fast.c", "int changed;\n")
    outcome = run("--stack=numpy=latest", f"--with={checkout}", "--", "python", "-c", "import fast")
    assert (outcome.code, "building fast: 50% after 0:" in outcome.err) == (0, True)
    assert "Building C object" in Path(re.search(r"its log is (.*)", outcome.err)[1]).read_text()
    (line,) = [line for line in outcome.stack["lock"] if "from source" in line]
    assert line.startswith(f"fast==1.0 (built from source at commit {commit} with local changes, ")


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("CMake Error at a.cmake:7 (message):\n  Download failed!\n\n    no host\n\n\nCall Stack", "failed! no host"),
        ('/my src/a.cu(12): error: identifier "x" is undefined', 'a.cu(12): error: identifier "x" is undefined'),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_35'", "architecture 'compute_35'"),
        ("c++: fatal error: Killed signal terminated program cc1plus", "terminated program cc1plus"),
        ("\x1b[01ma.h:1:10:\x1b[m \x1b[01;31mfatal error: \x1b[mb.h: No such file", "fatal error: b.h: No such file"),
        ("a.cc:(.text+0x9): undefined reference to `f()'\ncollect2: error: ld returned 1", "reference to `f()'"),
        ("sh: 4: cmake: not found", "sh: 4: cmake: not found"),
        ("KeyError: 'handled'", "Exception: Failed to build it"),
    ],
)
def test_the_first_error_of_each_tool(error, shown):
    before = "-- Performing Test HAS_ERROR - Failed\na.cc:1:2: warning: unused variable 'error'\n"
    assert first_error(f"{before}{error}\nException: Failed to build it\nerror: Failed to build `a`\n").endswith(shown)


def test_progress_is_told_by_tenths_and_once_a_minute(monkeypatch):
    said, now = [], 0
    monkeypatch.setattr("time.monotonic", lambda: now)
    progress = BuildProgress("k2", said.append)
    for seconds, log in [(1, ""), (61, ""), (62, "[ 11%] a"), (63, "[ 11%] a\n[ 19%] b"), (64, "[30/120] c")]:
        now = seconds
        progress.update(log)
    assert said == [
        f"building k2: {state}" for state in ("still running after 1:01", "11% after 1:02", "25% after 1:04")
    ]


def test_an_exception_need_not_be_called_an_error():
    line = "packaging.version.InvalidVersion: Invalid version: '2.0.dev.unknown'"
    assert first_error(f"  raise InvalidVersion(version)\n{line}\nerror: Failed to build `a`\n") == line
