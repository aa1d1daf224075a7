"""Installing a step and running the test on it, with a record that outlives an interruption."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.common.errors import NotRun
from harness.common.layout import suite_hash
from harness.common.records.result import Result
from harness.common.system.survey import survey
from harness.runner.request import RunRequest
from harness.runner.stack_run import check_build
from harness.runner.trial import Trial, run_trial
from harness.stacks.build import Locked, build, stack_key
from harness.stacks.cache import cache_folder, digest, is_cached, release
from harness.stacks.content import content_hash
from harness.stacks.prepare import Source, prepare, staged_suite
from harness.stacks.pruning import prune
from harness.stacks.spec import Spec
from harness.stacks.stack import Stack
from harness.stacks.uv import Unreachable
from harness.triage.bisect.locked_env import LockedEnv
from harness.triage.bisect.resolving import with_test_tools

Step = LockedEnv | Source
FORMAT = 1
_KIND = "bisect"


@dataclass(frozen=True)
class Run:
    trial: Trial
    seconds: float = 0.0


class TrialRunner:
    def __init__(
        self, request: RunRequest, ends: object, cache_limit: float, say: Callable[[str], None], *, fresh: bool
    ) -> None:
        self.request, self._cache_limit, self._say = request, cache_limit, say
        self.run_count = 0
        self.stacks: dict[str, Stack] = {}
        """Those that this call has run on."""
        files = [*map(Path, filter(os.path.isfile, request.command)), *request.case_folders, *request.input_folders]
        modules = [module for path in files if path.suffix == ".py" for module in sorted(path.parent.glob("*.py"))]
        content = [content_hash(path) for path in (*files, *modules)]
        test = digest(request, ends, os.getcwd(), content, None if request.command else suite_hash())
        self._record = cache_folder() / "searches" / f"{test}.jsonl"
        if fresh:
            self.forget()
        self._earlier = self._read_record()
        if count := sum(map(len, self._earlier.values())):
            say(f"resuming after {count} runs; --fresh would discard them")

    def run(self, step: Step, timeout: float | None) -> Run:
        """The next run of an interrupted search on this step, or else a new one."""
        key = key_of(step)
        if self._earlier[key]:
            return self._earlier[key].pop(0)
        try:
            stack = self._stack(step)
        except Unreachable:
            raise  # no release is to blame for the network
        except NotRun as obstacle:
            return Run(Trial([Result("install", "cpu", "install", reason=str(obstacle))]))
        started = time.monotonic()
        try:
            trial = run_trial(stack, dataclasses.replace(self.request, timeout=timeout))
        except NotRun as obstacle:
            trial = Trial([Result("pytest", "cpu", "collection", reason=str(obstacle))])
        finally:
            if isinstance(step, LockedEnv):
                release(stack.python.parent.parent)
        run = Run(trial, time.monotonic() - started)
        self.run_count += 1
        self._write(key, run)
        return run

    def _stack(self, step: Step) -> Stack:
        key = key_of(step)
        if isinstance(step, LockedEnv):
            setup = step if self.request.command else with_test_tools(step)
            is_new = not is_cached(_KIND, key_of(setup))
            self.stacks[key] = build(Locked(Spec(_KIND), setup.python, setup.lock), self._say, _KIND)
            if is_new:
                prune([_KIND], max_bytes=self._cache_limit)
        elif key not in self.stacks:
            stack = prepare(step, self._say)
            if stack.cuda:
                check_build(stack, survey(stack.python, staged_suite(), stack.variables, ["torch"]).environment)
            self.stacks[key] = stack
        return self.stacks[key]

    def forget(self) -> None:
        """A finished search is never replayed: what the test imports may have changed since."""
        self._record.unlink(missing_ok=True)

    def _write(self, key: str, run: Run) -> None:
        results = [result.to_json() for result in run.trial.results]
        line = {"format": FORMAT, "step": key, "results": results, "output": run.trial.output}
        self._record.parent.mkdir(parents=True, exist_ok=True)
        with self._record.open("a", encoding="utf-8") as stream:
            stream.write(f"\n{json.dumps({**line, 'seconds': run.seconds})}")

    def _read_record(self) -> dict[str, list[Run]]:
        runs: dict[str, list[Run]] = collections.defaultdict(list)
        for line in self._record.read_text("utf-8").splitlines() if self._record.exists() else ():
            with contextlib.suppress(KeyError, TypeError, ValueError):  # cut short by the interruption
                saved = json.loads(line)
                trial = Trial([Result.from_json(result) for result in saved["results"]], saved["output"])
                runs[saved["step"]] += [Run(trial, saved["seconds"])] if saved["format"] == FORMAT else []
        return runs


def key_of(step: Step) -> str:
    return stack_key(step.python, step.lock) if isinstance(step, LockedEnv) else digest(step)
