"""What the tests share: running the command, and making small wheels and cases."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Through a script's own folder, so that the checkout is on no PYTHONPATH that a stack could inherit.
HARNESS = [
    sys.executable,
    "-c",
    f"import sys; sys.path[0] = {str(ROOT)!r}; from harness.cli import main; sys.exit(main())",
]
HERE = f"--stack={sys.executable}"
"""The tests' own Python as a stack. It has NumPy, pytest and Hypothesis, and no torch."""


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def stack(self):
        (stack,) = self.json["stacks"]
        return stack

    @property
    def failures(self):
        return [result for result in self.stack["results"] if "signature" in result and result["status"] != "affected"]

    def by_name(self):
        return {result["case"].rpartition("::")[2]: result for result in self.stack["results"]}


def call(*command, env=None, cwd=None, stdin=None):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env={**os.environ, **(env or {})}, cwd=cwd, input=stdin
    )
    print(done.stdout[-3000:], done.stderr[-6000:])
    return Outcome(done.returncode, done.stdout, done.stderr)


def harness(*arguments, env=None, stdin=None):
    outcome = call(*HARNESS, *arguments, env=env, stdin=stdin)
    ours = [line for line in outcome.err.splitlines() if not line.startswith("| ")]  # `locate` shows a script's own
    assert "Traceback (most recent call last)" not in "\n".join(ours)
    return outcome


def needs(*command):
    if not shutil.which(command[0]) or call(*command, "true").code:
        pytest.skip(f"{command[0]} is absent, or not allowed here")
    return command


def run(*arguments, env=None):
    return harness("run", "--json", *arguments, env=env)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), "utf-8")
    return path


def run_own_cases(source, *arguments, env=None):
    write("mine/test_mine.py", source)
    return run(HERE, "--cases=mine", "-k", "test_mine", *arguments, env=env)


def make_wheel(folder, name, version, source="", *, requires=(), tag="py3-none-any", files=None):
    path = Path(folder, f"{name}-{version}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    contents = {f"{name}/__init__.py": f"__version__ = {version!r}\n{source}", **(files or {})}
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in contents.items():
            wheel.writestr(file, text)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path.resolve()


def shared_path(relative):
    """Other projects' material, which is read in place and never committed."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"{relative} is not beside this checkout")
    return path


def shared(relative):
    return json.loads(shared_path(relative).read_text("utf-8"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
