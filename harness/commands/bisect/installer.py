"""Installs the steps of a search, with any package that a release imports but does not require."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.undeclared import Need, need_in, pins_for
from harness.common.output import listed
from harness.common.records.result import Result
from harness.common.system.survey import survey
from harness.runner.experiment import LazyStack
from harness.runner.stack_run import check_build
from harness.stacks.cache import digest, is_cached, release
from harness.stacks.import_check import required_packages
from harness.stacks.installing.budget import begin_search, keep_to_limit
from harness.stacks.installing.build import Locked, build, stack_key
from harness.stacks.prepare import Say, Source, locked, prepare, staged_suite
from harness.stacks.resolving.tools import with_test_tools
from harness.stacks.spec import Interpreter, Spec
from harness.stacks.stack import Stack

Step = LockedEnv | Source
_KIND = "bisect"


class Installer:
    def __init__(self, cache_bytes: float | None, say: Say, *, with_tools: bool) -> None:
        """``with_tools`` adds pytest and Hypothesis, which the cases need. ``cache_bytes`` may be left to us."""
        begin_search(cache_bytes)
        self._say, self._with_tools = say, with_tools
        self.stacks: dict[str, Stack] = {}
        """Those that have been installed, by their step's key."""
        self.supplied: dict[Need, list[str]] = {}
        """Each undeclared need that was met, with the versions of its importer that had it."""
        self._completed: dict[str, LockedEnv] = {}
        self._locks: dict[str, Locked] = {}
        self._packages_seen: set[str] = set()
        self._with_test_tools = functools.cache(with_test_tools)

    def lazy_stack(self, step: Step) -> LazyStack:
        if not isinstance(step, LockedEnv):
            return LazyStack(key_of(step), functools.partial(self._prepare, step))
        self._packages_seen |= step.pins.keys()
        return LazyStack(key_of(self.as_installed(step)), functools.partial(self._build, step))

    def as_installed(self, env: LockedEnv) -> LockedEnv:
        """Give the step with the undeclared needs that were added to it."""
        return self._completed.get(key_of(env), env)

    def need_in(self, failure: Result) -> Need | None:
        return need_in(failure, self._packages_seen)

    def supply(self, step: Step, need: Need) -> bool:
        """Add a package to the step, if the step lacks it and nothing there requires it. Say whether it was added."""
        if not isinstance(step, LockedEnv) or need.package in self.as_installed(step).pins:
            return False
        env = self.as_installed(step)
        with self._build(step) as stack:
            is_declared = need.package in required_packages(stack.python, stack.variables)
        if is_declared or not (pins := pins_for(need, env)):
            return False
        self._completed[key_of(step)] = env.with_pins(pins)
        self.supplied.setdefault(need, []).append(env.versions.get(need.importer, "?"))
        self._say(f"{need.importer} imports {need.package} without requiring it: adding {listed(map(str, pins))}")
        return True

    @contextlib.contextmanager
    def _build(self, step: LockedEnv) -> Iterator[Stack]:
        env = self.as_installed(step)
        lock = env.lock
        if self._with_tools:
            lock = self._with_test_tools(env.python, lock)
        with self._lent(Locked(Spec(_KIND), env.python, lock)) as stack:
            self.stacks[key_of(step)] = stack
            yield stack

    @contextlib.contextmanager
    def _lent(self, found: Locked) -> Iterator[Stack]:
        """Lend a stack. Afterwards it may be pruned, so that a long search fits in the cache."""
        key = stack_key(found.python, found.lock)
        kind = "stacks" if is_cached("stacks", key) else _KIND
        is_new = not is_cached(kind, key)
        stack = build(found, self._say, kind)
        try:
            if is_new:  # its size was only estimated
                keep_to_limit()
            yield stack
        finally:
            release(stack.python.parent.parent)

    @contextlib.contextmanager
    def _prepare(self, source: Source) -> Iterator[Stack]:
        key = key_of(source)
        if isinstance(source, Interpreter):
            if key not in self.stacks:
                self.stacks[key] = prepare(source, self._say)
            yield self.stacks[key]
            return
        if key not in self._locks:
            self._locks[key] = locked(source, self._say)
        with self._lent(self._locks[key]) as stack:
            if stack.cuda and key not in self.stacks:
                check_build(stack, survey(stack.python, staged_suite(), stack.variables, ["torch"]).environment)
            self.stacks[key] = stack
            yield stack


def key_of(step: Step) -> str:
    """Name a step in the tallies and in the log."""
    if isinstance(step, LockedEnv):
        return stack_key(step.python, step.lock)
    return digest(step)
