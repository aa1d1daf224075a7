"""What the tests of capture, locate, replay and bundle share."""

import functools
import subprocess
import zipfile
from pathlib import Path

from tests.support import ROOT, call, harness

SCRIPTS = ROOT / "tests" / "scripts"
OLD, K2, NEW = "torch1.12-k2", "torch1.13-k2", "torch2.13"


def fault(name):
    return f"--inject={SCRIPTS / 'faults.py'}:{name}"


@functools.cache
def python_of(stack):
    return harness("stacks", "fetch", f"--stack={stack}", "--json").json["stacks"][0]["python"]


def captured(scene, stack=OLD):
    """Play a scene of ``captured_calls.py``, and give its outcome and the files that it leaves."""
    outcome = call(python_of(stack), SCRIPTS / "captured_calls.py", scene, env={"PYTHONPATH": str(ROOT)})
    return outcome, sorted(Path("captures").glob("*"))


def run_alone(bundle, python):
    """As a maintainer would: unpack it, and run its script with nothing of ours in reach."""
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall("unpacked")
    assert subprocess.run([python, "-I", "-c", "import harness"], capture_output=True).returncode == 1
    return call("env", "-i", python, "repro.py", cwd="unpacked")


def all_bytes(archive_path):
    with zipfile.ZipFile(archive_path) as archive:
        return b"\n".join(archive.read(name) for name in archive.namelist())
