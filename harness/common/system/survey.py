"""Asks an interpreter what it has, without dying when one of its imports does."""

from __future__ import annotations

import dataclasses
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
from harness.common.system.inventory import Distribution
from harness.common.system.processes import Child, module_command, read_log
from harness.common.system.self_report import SECONDS_PER_IMPORT, Import, Questions


@dataclass
class Survey:
    environment: Environment = field(default_factory=Environment)
    failures: list[Result] = field(default_factory=list)
    prefix: str = ""
    machine: Machine | None = None
    details: dict[str, str] = field(default_factory=dict)
    copies: dict[str, list[list[str]]] = field(default_factory=dict)
    """Each distribution's version and folder, wherever it is on the path."""
    distributions: dict[str, Distribution] = field(default_factory=dict)
    markers: dict[str, str] = field(default_factory=dict)

    def _add(self, facts: Mapping[str, Any]) -> None:
        for name in ("versions", "loaded_from", "packages", "optional", "conda", "libraries"):
            getattr(self.environment, name).update(facts.get(name, {}))
        for name in ("details", "copies", "markers"):
            getattr(self, name).update(facts.get(name, {}))
        for name, fields in facts.get("distributions", {}).items():
            self.distributions[name] = Distribution(**fields)
        if "machine" in facts:
            self.machine = Machine.from_json(facts["machine"])
        self.prefix = facts.get("prefix", self.prefix)
        if "imported" in facts:
            self.environment.imported.append(facts["imported"])
        if "failure" in facts:
            self._add_failure(Result.from_json(facts["failure"]))

    def _add_failure(self, result: Result) -> None:
        self.failures.append(result)
        self.environment.unimportable.append(result.module)


def survey(
    python: str | Path, root: Path, env: Mapping[str, str], modules: Sequence[str] = IMPORTED_PACKAGES, **more: Any
) -> Survey:
    """Import each module that is there. ``root`` holds our package, and ``more`` are further :class:`Questions`.

    One of ``imports`` that fails after others is tried again first in a new process, and only that result counts.
    What needs a module that has failed is left out.
    """
    found, questions = Survey(), Questions(modules, **more)
    while True:
        begun, failure = _ask(python, root, env, questions, found)
        if not failure:
            break
        described, imports = questions.described[begun:], questions.imports
        if begun <= len(questions.described):
            found._add_failure(failure)
        elif begun == 1:
            found._add_failure(failure)
            imports = imports[1:]
        else:
            imports = imports[begun - len(questions.described) - 1 :]
        imports = [wanted for wanted in imports if not _needs_any(wanted, found.environment.unimportable)]
        if not (described or imports):
            break
        questions = dataclasses.replace(questions, described=described, imports=imports)
    versions = found.environment.versions
    for name in [name for name in modules if name in versions and not versions[name]]:
        versions[name] = found.environment.packages.get(name)
    return found


def _needs_any(wanted: Import, modules: Sequence[str]) -> bool:
    return any(module in wanted.after or wanted.module.startswith(f"{module}.") for module in modules)


def _ask(
    python: str | Path, root: Path, env: Mapping[str, str], questions: Questions, found: Survey
) -> tuple[int, Result | None]:
    """Add one process's answers. Give how many imports it began, and the failure that ended it, if one did."""
    planned = [*map(Import, questions.described), *questions.imports]
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        answer, asked, output = (Path(folder, name) for name in ("answer", "questions", "log"))
        asked.write_text(json.dumps(dataclasses.asdict(questions)), "utf-8")
        command = module_command(python, root, "harness.common.system.self_report", answer, asked)
        with Child(command, output, env=env) as child:
            code = child.wait(SECONDS_PER_IMPORT + questions.seconds * len(planned))  # each import times itself
        log, lines = read_log(output), []
        if answer.exists():
            lines = [json.loads(line) for line in answer.read_text("utf-8").splitlines()]
    if not lines:
        raise NotRun(f"{python} does not start: {Failure.of_exit(code, log, expected=True).reason}")
    begun, failure = sum("importing" in facts for facts in lines), None
    if "importing" in lines[-1]:
        failure = planned[begun - 1].result.failing(Failure.of_exit(code, log, timed_out=code is None))
    elif "failure" in lines[-1] and begun > len(questions.described):
        failure = Result.from_json(lines.pop()["failure"])
    elif code and not begun:
        raise NotRun(f"{python} cannot say what it has: {Failure.of_exit(code, log, expected=True).reason}")
    for facts in lines:
        found._add(facts)
    return begun, failure
