"""Finds the imports that a change of packages breaks."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.doctor.solving.workbench import Workbench
from harness.common.errors import NotRun
from harness.common.system.processes import Child, module_command, read_log
from harness.stacks.import_check import check_imports
from harness.stacks.prepare import staged_suite
from harness.stacks.stack import Stack


def lost_imports(bench: Workbench, before: LockedEnv, after: LockedEnv, moved: Sequence[str]) -> list[str]:
    """Import every package, and every module that imports a moved one. List those that fail only after the change."""
    stack = bench.stack(after)
    packages = check_imports(stack.python, stack.variables)
    modules = _failing_modules(stack, bench.folder, distributions=moved)
    lost = {}
    # Only if an import fails does it matter what worked before.
    if modules:
        failed_before = _failing_modules(bench.stack(before), bench.folder, modules=list(modules))
        # One may have failed only for what was imported before it, so they are tried again by themselves.
        if new := [module for module in modules if module not in failed_before]:
            modules = _failing_modules(bench.stack(after), bench.folder, modules=new)
            lost = {f"import {module}": reason for module, reason in modules.items()}
    if packages.survey.failures:
        stack = bench.stack(before)
        for result in packages.lost_since(check_imports(stack.python, stack.variables)):
            lost[result.case] = str(result.reason)
    return [f"{statement}: {reason}".replace(str(bench.folder), "...") for statement, reason in lost.items()]


def _failing_modules(stack: Stack, folder: Path, **question: Sequence[str]) -> dict[str, str]:
    """Give the reason for each module that does not import. After one that kills the process, go on in a new one."""
    answer, asked, log = (folder / name for name in ("answer", "question", "log"))
    asked.write_text(json.dumps(question), "utf-8")
    answer.write_text("", "utf-8")
    command = module_command(stack.python, staged_suite(), "harness.common.system.importers", answer, asked)
    # Some modules leave files in the working folder.
    with Child(["sh", "-c", 'cd "$0" && exec "$@"', str(folder), *command], log, env=stack.variables) as child:
        child.wait()
    lines = []
    with contextlib.suppress(ValueError):  # the last may be cut short
        for line in answer.read_text("utf-8").splitlines():
            lines.append(json.loads(line))
    if not lines:
        raise NotRun(f"the other imports could not be checked: {read_log(log)[-300:]}")
    modules, *reasons = lines
    if len(reasons) < len(modules):
        reasons.append("it ends the process")
    failing = {module: reason for module, reason in zip(modules, reasons, strict=False) if reason}
    if rest := modules[len(reasons) :]:
        failing |= _failing_modules(stack, folder, modules=rest)
    return failing
