"""The commands that the README and the manual show, and a shell to type them into."""

import os
import re
import shlex
from pathlib import Path

from tests.failures import K2, python_of
from tests.support import HARNESS, ROOT, call, write

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]
# The pages' stacks, as ones that need no GPU and no other index.
MATRIX = """
    format = 1
    [stacks."torch1.13-k2"]
    python = "3.10"
    torch = "1.13.1"
    numba = "0.56.4"
    k2 = "1.23.4"
    tags = ["default", "full"]
""" + "".join(
    f"""
    [stacks."torch2.1.2-cuda{cuda}-k2"]
    python = "3.10"
    torch = "1.13.1"
    tags = ["cuda"]
    """
    for cuda in ("11.8", "12.1")
)
_FEW_CASES = " -k 'test_stage and features' --depth quick --target cpu"


def commands(page):
    """By the heading that they stand under, without their comments."""
    found, heading = {}, ""
    text = (ROOT / page).read_text("utf-8").replace("\\\n", "")
    for title, kind, block in re.findall(r"^#+ ([^\n]+)|^```(\w*)\n(.*?)^```", text, re.M | re.S):
        heading = title or heading
        lines = re.findall(r"^\$ (.*)", block, re.M) if kind == "console" else block.splitlines() * (kind == "sh")
        found.setdefault(heading, []).extend(" ".join(line.partition(" # ")[0].split()) for line in lines)
    return {heading: lines for heading, lines in found.items() if lines}


def type_in(lines):
    """With a k2 stack active. A run of all the cases is narrowed to a few, since other tests run them all."""
    write("bin/harness", f'#!/bin/sh\nexec {shlex.join(HARNESS)} "$@"\n').chmod(0o755)
    stack = Path(python_of(K2)).parent.parent
    Path("envs").mkdir(exist_ok=True)
    if not Path("envs/icefall").exists():
        Path("envs/icefall").symlink_to(stack)
    env = {
        "PATH": os.pathsep.join([str(Path("bin").resolve()), str(stack / "bin"), os.environ["PATH"]]),
        "VIRTUAL_ENV": str(stack),
        "HARNESS_MATRIX": str(write("matrix.toml", MATRIX).resolve()),
    }
    outcomes, folder = [], Path.cwd()
    for line in lines:
        if line.startswith("cd "):
            folder /= line[3:]
            continue
        line += _FEW_CASES * bool(re.search("harness (run|diff)", line) and " -- " not in line and " -k " not in line)
        line += " --yes" * bool(re.match(r"harness (replay bundle|bundle captures)", line))  # there is no terminal
        line = line.replace("~/", f"{Path.cwd()}/")
        outcomes.append(call("bash", "-c", line, env=env, cwd=folder))
        assert 'File "' + str(ROOT / "harness") not in outcomes[-1].err
    return outcomes
