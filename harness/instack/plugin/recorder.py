"""Watches the cases in each process that runs them, and writes each result as it comes."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import time
from pathlib import Path
from typing import Any, ContextManager, Generator

import pytest

from harness.common.errors import BadInput, NotRun
from harness.common.known.catalogue import linked
from harness.common.layout import CASES
from harness.common.packages import IMPORTED_PACKAGES, numbers
from harness.common.records.journal import Journal
from harness.common.records.result import CHECK, COLLECTION, NOT_INSTALLED, Result
from harness.common.records.signature import Failure
from harness.common.system.crash_note import CrashNote
from harness.common.system.hardware import this_machine
from harness.common.system.inventory import installed_packages
from harness.instack.plugin.outcomes import (
    file_id,
    identify,
    needs_of,
    outcome,
    skip_reason,
    target_of,
    why_no_framework,
)
from harness.instack.plugin.settings import Settings
from harness.instack.plugin.watchdog import CaseWatchdog
from harness.instack.target import devices

Wrapper = Generator[None, Any, None]
_ABSENT = re.compile(r"ModuleNotFoundError: No module named '(\w+)'$")
_OLDEST_TORCH = "1.7.1"


@functools.lru_cache(maxsize=None)
def _why_probes_only() -> str | None:
    too_old = numbers(installed_packages().get("torch", _OLDEST_TORCH)) < numbers(_OLDEST_TORCH)
    if too_old:
        return f"the pipeline needs torch {_OLDEST_TORCH}"
    return None


class Recorder:
    def __init__(self, config: pytest.Config, settings: Settings, journal: Journal, note: CrashNote) -> None:
        self._config, self._settings, self._journal = config, settings, journal
        self._earlier = journal.read()
        self._worker = getattr(config, "workerinput", {}).get("workerid")
        self.watchdog = CaseWatchdog(note, settings.timeout, self._earlier.environment.unimportable)
        # Under `harness run`, each folder of the user's has a pytest, and a plan, of its own.
        self._folder = ""
        if settings.supervised and Path(config.args[-1]).resolve() != CASES:
            self._folder = config.args[-1]
        self._opened: set[Path] = set()
        self._collected = 0
        self._has_selected = False

    def _file_case(self, path: Path) -> Result:
        return Result(file_id(path, self._config), "cpu", COLLECTION)

    @property
    def _is_beside_our_cases(self) -> bool:
        return self._config.pluginmanager.has_plugin(str(CASES / "conftest.py")) or self._config.rootpath == CASES

    def _is_users_own(self, node: pytest.Item | pytest.Collector) -> bool:
        """Tell an ordinary test or file in a user's own pytest, which is recorded and otherwise left alone."""
        if self._settings.supervised or self._is_beside_our_cases or CASES in node.path.resolve().parents:
            return False
        return "_target_processes" not in getattr(node, "fixturenames", ())

    def _watched(self, item: pytest.Item) -> ContextManager[None]:
        if self._is_users_own(item):
            return contextlib.nullcontext()
        return self.watchdog.watched()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """After a restart, leave out a file whose import has killed us."""
        if self._settings.supervised and self._file_case(collection_path).key in self._earlier.finished:
            return True
        return None  # False would overrule the other plugins

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if not isinstance(collector, pytest.Module) or self._is_users_own(collector):
            yield
            return
        self._opened.add(collector.path.resolve())
        self.watchdog.begin(self._file_case(collector.path))
        with self.watchdog.watched():
            report = (yield).get_result()
        self.watchdog.finish()
        if report.failed:
            failure = Failure.of_pytest_report(str(report.longrepr))
            absent = self._why_not_collected(collector.path, failure)
            if absent:
                report.outcome, report.longrepr = "skipped", (str(collector.path), 0, absent)
            else:
                self._journal.add_result(self.watchdog.case.failing(failure))
        if report.skipped:
            self._journal.add_result(self.watchdog.case.with_(reason=skip_reason(report)))

    def _why_not_collected(self, path: Path, failure: Failure) -> str | None:
        """Tell a package that the file itself asks for from one that a library has lost, which is a failure."""
        absent = _ABSENT.match(failure.reason)
        if not absent:
            return None
        importers = re.findall(r"^(.+):\d+: in \S+$", failure.log, re.M)
        is_direct = bool(importers) and Path(importers[-1]).name == path.name
        is_expected = CASES in path.resolve().parents or (is_direct and absent[1] in IMPORTED_PACKAGES)
        if is_expected or (is_direct and self._settings.supervised):
            return f"{absent[1]} {NOT_INSTALLED}"
        return None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected += self._applies(item) and not why_no_framework(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        cases = {item: identify(item) for item in items}
        for item, case in cases.items():
            item.extra_keyword_matches.update(
                filter(None, [case.stage, case.known, self._folder and Path(self._folder).name])
            )
        known = {case.case for case in cases.values()}
        unknown = [case for case in self._settings.cases if case not in known]
        run = self._journal.read()
        if unknown and run.finished.keys() <= run.planned.keys():  # else its file may not have been collected
            raise pytest.UsageError(f"--case: no case has the id {unknown[0]!r}")
        yield  # -k and -m
        wanted = self._settings.cases
        items[:] = [item for item in items if self._applies(item) and (not wanted or identify(item).case in wanted)]
        # The cases of absent frameworks would bury the rest. They stay where nothing else was asked for.
        items[:] = [item for item in items if not why_no_framework(item)] or items
        self._has_selected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Write the plan when every plugin has had its say, with how much of the whole suite it is."""
        if not self._has_selected:
            return
        cases = {item: identify(item) for item in session.items}
        if self._folder not in self._earlier.plans and self._worker in (None, "gw0"):
            for case in cases.values():
                if case.key in self._earlier.planned:
                    raise pytest.UsageError(f"--cases: two folders have a case {case.case}; rename one")
            self._journal.add_plan(cases.values(), self._folder, self._collected, self._uncollected_files())
        if self._settings.supervised:  # xdist's new workers must collect what the old ones did
            # Only what was planned: ids may be random, and would then never run out.
            run = self._journal.read()
            session.items[:] = [item for item in session.items if run.is_pending(cases[item].key)]

    def _uncollected_files(self) -> list[str]:
        """Name our own files of cases that this run has left out."""
        if self._folder:
            return []
        unopened = sorted(set(CASES.rglob("test_*.py")) - self._opened)
        return [file.case for file in map(self._file_case, unopened) if file.key not in self._earlier.finished]

    def _applies(self, item: pytest.Item) -> bool:
        """Say whether a whole run at this depth and on these targets has this case."""
        if self._is_users_own(item):
            return True
        if any(
            mark.kwargs.get("reason", "").startswith("got empty parameter set") for mark in item.iter_markers("skip")
        ):
            return False  # no saved file of that kind
        depth = item.get_closest_marker("depth")
        traits = [name for mark in item.iter_markers("traits") for name in mark.args]
        return (
            target_of(item) in self._settings.targets
            and target_of(item).takes(traits)
            and (depth is None or self._settings.reaches(depth.args[0]))
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.watchdog.begin(identify(item))
        started = time.monotonic()
        if (yield).excinfo is None:
            self._journal.add_result(self.watchdog.case.with_(seconds=round(time.monotonic() - started, 2)))
        self.watchdog.finish()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        obstacle = self._obstacle(item)
        if obstacle:
            item.add_marker(pytest.mark.skip(reason=obstacle), append=False)
        with self._watched(item):
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        with self._watched(item):
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        with self._watched(item):
            yield

    def _obstacle(self, item: pytest.Item) -> str | None:
        index = target_of(item).gpu_index
        no_gpu = None
        if index is not None:
            no_gpu = this_machine().why_no_gpu(index)
        is_our_check = self.watchdog.case.kind == CHECK and CASES in item.path.resolve().parents
        obstacle = no_gpu or why_no_framework(item) or self.watchdog.why_absent(needs_of(item))
        if not obstacle and is_our_check:
            return _why_probes_only()
        return obstacle

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        report = (yield).get_result()
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, BadInput):
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        if isinstance(error, NotRun):
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] or 0, f"Skipped: {error}")
        if call.when == "call":
            self._end_if_poisoned(error)
        self.watchdog.case = case = outcome(self.watchdog.case, item, report, error, self.watchdog.stderr())
        if report.failed and case.shortage:
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] or 0, case.reason)
        elif isinstance(error, Failure):
            report.longrepr = f"{case.status}: {case.reason}\n{case.log}"
        if report.failed and linked(case).known and case.kind == CHECK:
            report.sections.append(("known issue", f"this has the signature of {linked(case).known}"))

    def _end_if_poisoned(self, error: BaseException | None) -> None:
        """End this process if a case has used CUDA in it, and left that useless for the next case."""
        try:
            devices.synchronize()
        except RuntimeError as late:
            poisoned = self.watchdog.case.failing(Failure.of_exception(error or late, self.watchdog.stderr(), "crash"))
            if not (self._worker or self._settings.supervised):
                self._journal.add_result(poisoned)
                pytest.exit(f"the CUDA context is poisoned ({poisoned.reason}); with -n 1 the run would go on", 1)
            self.watchdog.begin(poisoned)
            os._exit(1)

    def pytest_unconfigure(self) -> None:
        self.watchdog.close()
