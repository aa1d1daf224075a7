"""The command that installs a stack that was measured, for a reader who may not have the harness."""

from __future__ import annotations

import shlex

from harness.common.packages import SPEECH_PACKAGES
from harness.common.records.stack import StackRun
from harness.stacks.k2_wheels import own_page
from harness.stacks.torch_builds import cuda_of, index_of


def install_command(run: StackRun) -> str | None:
    """None for an existing interpreter, whose packages may have come from anywhere."""
    if not (run.header.lock and run.environment.packages):
        return None
    packages, python = run.environment.packages, ".".join((run.environment.versions.get("python") or "").split(".")[:2])
    words = [f"{name}=={packages[name]}" for name in SPEECH_PACKAGES if name in packages]
    if packages.get("k2") in ("1.23.3", "1.23.4") and python != "3.10":  # see k2_wheels.correct_wheel
        return shlex.join(["harness", "stacks", "fetch", f"--stack={','.join([f'python={python}', *words])}"])
    if backend := packages.get("torch", "").partition("+")[2]:
        nightly = ["--index", index_of(f"nightly/{backend}"), "--index-strategy=unsafe-best-match"]
        words += nightly if ".dev" in packages["torch"] else [f"--torch-backend={backend}"]
    if "+" in packages.get("k2", ""):
        words += ["--find-links", own_page(cuda_of(packages.get("torch", "0")) or "cpu")]
    return f"{shlex.join(['uv', 'venv', '--python', python])} && {shlex.join(['uv', 'pip', 'install', *words])}"
