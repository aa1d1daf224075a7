"""Another project's own noxfile, pytest and weekly workflow."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import HARNESS, ROOT, call, make_wheel, write

WORKFLOW = ROOT / "docs/upgrade-workflow.yml"
INSTALLED = {"PYTHONPATH": str(ROOT)}
"""As if the harness were installed beside the project's tools."""
TESTS = """
    import numpy as np

    def twice(on, x):
        return {"y": 2 * x}

    def test_on_each_target(target):
        target.check(twice, {"x": np.ones(2)}, expected={"y": np.full(2, 2.0)}, budget=None)

    def test_ordinary():
        pass
"""


def test_one_line_gives_a_projects_pytest_the_target_fixture_and_leaves_its_other_tests_alone():
    write("conftest.py", 'pytest_plugins = ["harness.testing"]')
    write("test_mine.py", TESTS)
    pytest_ = sys.executable, "-m", "pytest", "-v"
    outcome = call(*pytest_, "--target=cpu-scalar", env=INSTALLED)
    assert outcome.code == 0
    assert "test_on_each_target[cpu-scalar] PASSED" in outcome.out
    write("test_slow.py", "import time\ndef test_long(): time.sleep(0.5)")
    assert call(*pytest_, "test_slow.py", "--case-timeout=0.1", env=INSTALLED).code == 0
    write("test_broken.py", "import torch")
    assert call(*pytest_, "test_broken.py", "test_slow.py", env=INSTALLED).code == 2


def test_two_lines_give_a_noxfile_the_sessions_of_a_matrix():
    write("matrix.toml", f'format = 1\n[stacks.here]\ncommand = ["{sys.executable}"]\ntags = ["mine"]')
    adding = 'add_sessions("python", "-m", "pytest", "--target=cpu", matrix="matrix.toml")'
    write("noxfile.py", f"from harness.sessions import add_sessions\n{adding}")
    write("conftest.py", 'pytest_plugins = ["harness.testing"]')
    write("test_mine.py", TESTS + "        assert False")
    nox = sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r}); import nox.__main__; nox.__main__.main()"
    listed = call(*nox, "--list", "--json", "-k", "not nothing").json
    assert {session["session"]: session["tags"] for session in listed} == {"default": [], "here": ["mine"]}
    outcome = call(*nox, "-t", "mine")
    assert (outcome.code, "with failures in 1 of 2 tests" in outcome.out) == (1, True)


def test_the_workflow_is_valid():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    assert call("actionlint", WORKFLOW).code == 0


@pytest.mark.slow
def test_the_workflow_stays_red_until_a_break_is_mended(monkeypatch):
    """Its own shell steps run, on real installs. The folder that stays in place is a stand-in for GitHub's artifact."""
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["check"]["steps"]
    _install, test, history = (step["run"] for step in steps if "run" in step)
    write("../bin/harness", f'#!/bin/sh\nexec {shlex.join(HARNESS)} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('../bin').resolve()}:{Path(sys.executable).parent}", prepend=os.pathsep)
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, str(Path("wheels").resolve()))
    write("requirements.in", "made-up-dependency")
    write("test_mine.py", "import made_up_dependency\ndef test_it(): made_up_dependency.decode()")
    assert call("bash", "-c", "git init -q . && git add test_mine.py").code == 0
    codes, summaries = [], []
    for week, source in enumerate(["def decode(): pass", "", "", "def decode(): pass"]):
        make_wheel("wheels", "made_up_dependency", f"1.{week}", source)
        summary = Path(f"../summary{week}.md").resolve()
        codes.append(call("bash", "-e", "-c", test, env={"GITHUB_STEP_SUMMARY": str(summary)}).code)
        assert call("bash", "-e", "-c", history, env={"GITHUB_STEP_SUMMARY": str(summary)}).code == 0
        summaries.append(summary.read_text())
    assert codes == [0, 1, 1, 0]
    assert "began to fail" in summaries[2]
    assert "1.1" in Path("harness-out/bisect.md").read_text()
