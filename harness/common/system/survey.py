"""Asks an interpreter what it has, without dying when one of its imports does."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from harness.common.errors import NotRun
from harness.common.packages import IMPORTED_PACKAGES
from harness.common.records.result import Result
from harness.common.records.signature import Failure
from harness.common.records.stack import Environment
from harness.common.system.hardware import Machine
from harness.common.system.processes import Child, module_command, read_log
from harness.common.system.self_report import DETAILS

_SECONDS = 600  # a first import from a network file system takes minutes


@dataclass
class Survey:
    environment: Environment = field(default_factory=Environment)
    failures: list[Result] = field(default_factory=list)
    prefix: str = ""
    machine: Machine | None = None
    details: dict[str, str] = field(default_factory=dict)
    copies: dict[str, list[list[str]]] = field(default_factory=dict)
    """Each distribution's version and folder, wherever it is on the path."""

    def _add(self, facts: Mapping[str, Any]) -> None:
        for name in ("versions", "loaded_from", "packages"):
            getattr(self.environment, name).update(facts.get(name, {}))
        self.details.update(facts.get("details", {}))
        self.copies.update(facts.get("copies", {}))
        if "machine" in facts:
            self.machine = Machine.from_json(facts["machine"])
        self.prefix = facts.get("prefix", self.prefix)
        if "failure" in facts:
            self._add_failure(Result.from_json(facts["failure"]))

    def _add_failure(self, result: Result) -> None:
        self.failures.append(result)
        self.environment.unimportable.append(result.case.split()[1])


def survey(
    python: str | Path,
    root: Path,
    env: Mapping[str, str],
    modules: Sequence[str] = IMPORTED_PACKAGES,
    *,
    details: bool = False,
) -> Survey:
    """Import each module that is there. ``root`` holds our package."""
    found, pending = Survey(), list(modules)
    while True:
        lines, code, log = _ask(python, root, env, [DETAILS, *pending] if details else pending)
        if not lines:
            raise NotRun(f"{python} does not start: {Failure.of_exit(code, log, expected=True).reason}")
        for facts in lines:
            found._add(facts)
        fatal = lines[-1].get("importing")
        if not fatal:
            break
        failure = Failure.of_exit(code, log, timed_out=code is None)
        found._add_failure(Result(f"import {fatal}", "cpu", "import").failing(failure))
        pending = pending[pending.index(fatal) + 1 :]
    versions = found.environment.versions
    for name in [name for name in modules if name in versions and not versions[name]]:
        versions[name] = found.environment.packages.get(name)
    return found


def _ask(
    python: str | Path, root: Path, env: Mapping[str, str], modules: Sequence[str]
) -> tuple[list[dict[str, Any]], int | None, str]:
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        answer, log = Path(folder, "answer"), Path(folder, "log")
        command = module_command(python, root, "harness.common.system.self_report", answer, *modules)
        with Child(command, log, env=env) as child:
            code = child.wait(_SECONDS)
        return [json.loads(line) for line in read_log(answer).splitlines()], code, read_log(log)
