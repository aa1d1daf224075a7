"""Works out the variables that ``conda activate`` would give an environment."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness.common.errors import NotRun


def is_conda(prefix: Path) -> bool:
    return (prefix / "conda-meta").is_dir()


def activated(variables: Mapping[str, str], prefix: Path) -> dict[str, str]:
    """Leave the environment that is active, and run this one's activation scripts, unless it is the active one."""
    from rattler.exceptions import ActivationError
    from rattler.shell import ActivationVariables, Shell, activate

    active = variables.get("CONDA_PREFIX")
    if active and Path(active).resolve() == prefix.resolve():
        return dict(variables)
    before = ActivationVariables(Path(active) if active else None, os.get_exec_path(variables))
    try:
        script = activate(prefix, before, Shell.bash).script
    except ActivationError as error:
        raise NotRun(f"{prefix} could not be activated: {error}") from None
    # The scripts may print, so only the list of variables goes to stdout.
    command = [shutil.which("bash") or "sh", "-c", f"{{\n{script}\n}} >&2; exec {shutil.which('env')} -0"]
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    found = dict(entry.split("=", 1) for entry in os.fsdecode(done.stdout).split("\0") if "=" in entry)
    if not found:
        raise NotRun(f"{prefix} could not be activated: {os.fsdecode(done.stderr).strip()[-500:]}")
    return found
