"""Searches for the smallest changes of packages after which the command passes, and no import is lost."""

from __future__ import annotations

import contextlib
import datetime
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from harness.commands.bisect.locked_env import LockedEnv, linked_libraries, mixed
from harness.commands.bisect.releases import Release
from harness.commands.bisect.searcher import BisectCandidate, Searcher
from harness.commands.doctor.facts.history import releases_having
from harness.commands.doctor.misfits import misfits
from harness.commands.doctor.reproducer import Fault
from harness.commands.doctor.solving.changes import Changer, fits, goes_with_torch
from harness.commands.doctor.solving.verifying import lost_imports
from harness.commands.doctor.solving.workbench import Ask, Workbench
from harness.commands.search.causes import find_causes
from harness.commands.search.nearest_change import nearest_change
from harness.common.output import counted, listed
from harness.common.packages import PackageChange, importance, numbers, version_changes
from harness.common.records.result import Result
from harness.common.records.signature import Varied
from harness.runner.symptom import BAD, GOOD, UNTESTABLE, Judgement, SameFailure
from harness.stacks.import_check import Inventory
from harness.stacks.pastes.names import FAMILIAR, PYTHON
from harness.stacks.resolving.lock import CondaPin, Pin
from harness.stacks.spec import names_of
from harness.stacks.uv.command import Unreachable

BUILD = "build {} from source, which runs its code"
ADD, UPGRADE, GO_BACK = "add", "upgrade", "go back"
_DAYS_BACK = (1, 14, 60, 180, 365, 550, 730, 1100, 1460, 2200)
_MOST_SUSPECTS = _MOST_FAULTS = 3


@dataclass(frozen=True)
class Fix:
    changes: list[PackageChange]
    """Those that matter first, and then those that have to move with them."""
    breaks: list[str]
    """The imports that worked before it, and fail after it."""
    conda_pins: tuple[CondaPin, ...] = ()
    """The builds of those that come from conda's channels."""

    @property
    def requirements(self) -> list[str]:
        return [f"{change.package}=={change.after}" for change in self.changes if change.after]

    @property
    def verified(self) -> bool:
        return not self.breaks

    @property
    def moves(self) -> int:
        """How many of the user's packages change. What is only added beside them takes nothing away."""
        return sum(change.before is not None for change in self.changes)

    @property
    def direction(self) -> str:
        for change in self.changes:
            if change.before and change.after:
                return UPGRADE if numbers(change.after) > numbers(change.before) else GO_BACK
        return ADD


@dataclass(frozen=True)
class _Mended:
    """The changes that have each ended one failure, and the failures that showed behind them."""

    requirements: tuple[str, ...] = ()
    uncovered: tuple[Result, ...] = ()


class FixSearch:
    def __init__(self, searcher: Searcher, bench: Workbench, changer: Changer, fault: Fault, ask: Ask) -> None:
        self._searcher, self._bench, self._changer, self._fault, self._ask = searcher, bench, changer, fault, ask
        self._start = changer.start
        self._suspects = [name for name in fault.suspects(self._start.versions) if name in self._start.pins]
        self.fixes: list[Fix] = []
        self.searched: list[str] = []
        self._leads: list[str] = []
        """The days of the releases that ended the failure, but uncovered another."""

    def run(self, inventory: Inventory, earlier: Mapping[str, str]) -> None:
        """Look for a fix that goes back and for one that upgrades, the cheapest way first.

        ``earlier`` has the versions with which the command is known to have passed, if any.
        """
        self._meet_requirements(inventory)
        self._take_advice()
        if not self._has(ADD, GO_BACK):
            self._search_provider(self._fault, _Mended())
        if self._has(ADD):
            return
        if earlier and not self._has(GO_BACK):
            self._shrink(self._passing("the baseline's versions", functools.partial(self._with_versions, earlier)))
        if not self._has(GO_BACK, UPGRADE):
            self._go_back_in_time(with_torch=False)
        culprits = [fix.changes[0].package for fix in self.fixes]
        users = [name for name, needs in inventory.needs.items() if needs & {*culprits} and name in FAMILIAR]
        likeliest = [name for name in dict.fromkeys([*self._suspects, *culprits, *users]) if name != "torch"]
        for package in likeliest[: _MOST_SUSPECTS + 1]:
            if package in self._start.pins and not self._has(UPGRADE):
                self._search_releases(package, self._changer.releases(package, newer=True), _Mended())
        if not self._has(GO_BACK, UPGRADE):
            self._shrink(self._passing("every package at its newest", functools.partial(self._changer.as_of, None)))
        if not self._has(GO_BACK, UPGRADE) and any(map(goes_with_torch, self._start.pins.keys() - self._changer.kept)):
            self._go_back_in_time(with_torch=True)

    def _has(self, *directions: str) -> bool:
        return any(fix.verified and fix.direction in directions for fix in self.fixes)

    def _meet_requirements(self, inventory: Inventory) -> None:
        involved = inventory.with_requirements(self._suspects or inventory.installed)
        unmet = [demand for demand in inventory.unmet(sorted(involved)) if demand.needs not in self._changer.kept]
        if wanted := [demand.requirement for demand in unmet]:
            label = f"what is required and not there: {listed(wanted)}"
            self._shrink(self._passing(label, functools.partial(self._changer.requiring, wanted)), narrow=False)

    def _take_advice(self) -> None:
        """Try what the diagnosis says to install, and the releases that are built for this torch."""
        fitting = [misfit.requirement for misfit in misfits(self._start.versions) if misfit.against == "torch"]
        for advised in dict.fromkeys(filter(None, [self._fault.cause.install, *fitting])):
            if not self._has(ADD, GO_BACK, UPGRADE):
                passing = self._passing(advised, functools.partial(self._changer.requiring, [advised]))
                self._shrink(passing, narrow="<" not in advised)  # under a cap, the newest is the nearest

    def _search_provider(self, fault: Fault, mended: _Mended) -> None:
        """Search the older releases of the package that lacks something, from the first whose wheel has it."""
        package, use = fault.cause.package, fault.cause.use
        if not package or package in (PYTHON, *names_of(mended.requirements)):
            return
        is_known = package in (*self._start.pins, *FAMILIAR, "setuptools")
        if not (is_known or self._ask(f"install and import {package}, whose name is guessed from its module")):
            return
        releases = self._changer.releases(package, newer=False)
        with contextlib.suppress(Unreachable):  # a server may refuse to send a part of a wheel
            if use and (having := releases_having(package, self._start.versions.get(package), use)):
                if package in self._start.pins and having.added:
                    releases = self._changer.releases(package, newer=True)
                releases = [release for release in releases if release.version in SpecifierSet(str(having))]
        if package not in self._start.pins or fault.cause.against == "torch":
            releases = [release for release in releases if fits(release, self._start.versions)]
        self._search_releases(package, releases, mended)

    def _search_releases(self, package: str, releases: Sequence[Release], mended: _Mended) -> None:
        """Find the nearest release with which the command passes. If one only uncovers another fault, go on to that."""
        if not releases or package in self._changer.kept:
            return
        self._note(f"{counted(len(releases), 'release')} of {package}, from {releases[0].version}")
        candidates = [self._candidate(release, mended.requirements) for release in releases]
        differs = functools.partial(self._differs, package, mended)
        is_upward = releases[0].version < releases[-1].version and not goes_with_torch(package)
        # A fault that the newest release has is seldom mended in between.
        if is_upward and differs(candidates[-1]) is False:
            return
        if is_upward and self._judgement(candidates[-1]) is GOOD:
            found = nearest_change(candidates[:-1], functools.partial(self._passes, package), candidates[-1])
        else:
            found = nearest_change(candidates, differs)
        if not found:
            return
        requirements = (*mended.requirements, f"{package}=={found.label}")
        if self._judgement(found) is GOOD:
            self._verify(found, names_of(requirements))
            return
        if found.date and not is_upward:
            self._leads.append(found.date)
        if (failure := self._other_failure(found)) and len(requirements) < _MOST_FAULTS:
            fault = Fault.of_failure(failure, self._installed(found).versions)
            self._search_provider(fault, _Mended(requirements, (*mended.uncovered, failure)))

    def _candidate(self, release: Release, beside: Iterable[str] = ()) -> BisectCandidate:
        def make() -> LockedEnv:
            from_source = []
            if not any(file.tags for file in release.files) and self._ask(BUILD.format(release.package)):
                from_source = [release.package]
            return self._changer.requiring([f"{release.package}=={release.version}", *beside], from_source)

        return BisectCandidate(str(release.version), make, release.date)

    def _passes(self, name: str, candidate: BisectCandidate) -> bool | None:
        judgement = self._searcher.settle(name, candidate)
        if not candidate.step:
            return None
        return judgement is GOOD

    def _differs(self, name: str, mended: _Mended, candidate: BisectCandidate) -> bool | None:
        """Say whether a candidate gets past the failures that are known. None means that it cannot be tested."""
        judgement = self._searcher.settle(name, candidate)
        if judgement is not UNTESTABLE:
            return judgement is GOOD
        if not (failure := self._other_failure(candidate)):
            return None
        return not SameFailure(mended.uncovered, Varied.HISTORY).shows_in(failure)

    def _judgement(self, candidate: BisectCandidate) -> Judgement:
        if not candidate.step:
            return UNTESTABLE
        return self._searcher.sampler.settle(candidate.step)

    def _other_failure(self, candidate: BisectCandidate) -> Result | None:
        if not candidate.step:
            return None
        return next(iter(self._searcher.sampler.trials(candidate.step)[-1].failures), None)

    def _go_back_in_time(self, *, with_torch: bool) -> None:
        self._note("earlier days, with torch too" if with_torch else "earlier days")
        for day in self._days():
            candidate = BisectCandidate(day, functools.partial(self._changer.as_of, day, with_torch=with_torch))
            is_seen = candidate.step and self._searcher.sampler.tally(candidate.step)
            if not is_seen and self._searcher.settle("as of", candidate) is GOOD:
                return self._shrink(candidate)
        return None

    def _days(self) -> list[str]:
        """List the days to try. The first is that of the outermost caller's release, when it must have worked."""
        familiar = sorted(self._start.pins.keys() & FAMILIAR, key=importance)
        landmarks = [*self._suspects, *familiar, *self._start.pins][:8]
        days = {name: day for name in landmarks if (day := self._changer.day_of(name))}
        latest = datetime.date.fromisoformat(max(days.values(), default=str(datetime.date.today())))
        callers = [days[name] for name in reversed(self._suspects) if name in days]
        steps = [str(latest - datetime.timedelta(count)) for count in _DAYS_BACK]
        return list(dict.fromkeys([*self._leads, *callers[:1], *sorted([*callers, *steps], reverse=True)]))

    def _with_versions(self, versions: Mapping[str, str]) -> LockedEnv:
        names = versions.keys() - {PYTHON, *self._changer.kept}
        return self._changer.with_pins(Pin(name, versions[name]) for name in sorted(names))

    def _passing(self, label: str, make: Callable[[], LockedEnv]) -> BisectCandidate | None:
        self.searched.append(label)
        candidate = BisectCandidate(label, make)
        if self._searcher.settle("with", candidate) is GOOD:
            return candidate
        return None

    def _shrink(self, passing: BisectCandidate | None, *, narrow: bool = True) -> None:
        """Find which of an environment's changes make the command pass, and then the nearest release of each."""
        if not passing:
            return None
        good = self._installed(passing)
        names = [name for name in self._changes_that_matter(good) if name in good.pins]
        wanted = {name: f"{name}=={good.versions[name]}" for name in names}
        best = BisectCandidate(listed(wanted.values()), functools.partial(self._changer.requiring, [*wanted.values()]))
        if self._searcher.settle("with", best) is not GOOD:  # all of them together have passed
            return self._verify(passing, names)
        for name in filter(self._start.pins.__contains__, names if narrow else ()):
            far = numbers(good.versions[name])
            is_newer = far > numbers(self._start.versions[name])
            releases = self._changer.releases(name, newer=is_newer)
            between = [release for release in releases if (release.version.release < far) == is_newer]
            beside = [text for other, text in wanted.items() if other != name]
            line = [self._candidate(release, beside) for release in between if release.version.release != far]
            best = nearest_change(line, functools.partial(self._passes, name), best) or best
            wanted[name] = f"{name}=={self._installed(best).versions[name]}"
        return self._verify(best, names)

    def _changes_that_matter(self, good: LockedEnv) -> list[str]:
        changed = [change.package for change in version_changes(self._start.versions, good.versions)]
        # What is built for one torch cannot be tried apart from it.
        groups = [tuple(filter(goes_with_torch, changed)), *((name,) for name in changed if not goes_with_torch(name))]

        def mends(subset: tuple[tuple[str, ...], ...]) -> Judgement:
            """Give ``find_causes`` the pass that it is to explain as its failure."""
            taken = [name for group in subset for name in group]
            mixture = BisectCandidate(listed(taken, 6), functools.partial(mixed, self._start, good, taken))
            return BAD if self._searcher.settle("changing only", mixture) is GOOD else GOOD

        alone = (suspect for suspect in self._suspects[:_MOST_SUSPECTS] if (suspect,) in groups)
        names = list(itertools.islice((suspect for suspect in alone if mends(((suspect,),)) is BAD), 1))
        if not names:
            causes, _ = find_causes(list(filter(None, groups)), mends)
            names = [name for group in causes for name in group if name == group[0] or name in FAMILIAR]
        # A conda package brings the libraries that it is linked to, and the cure may be in one of those.
        linked, libraries = linked_libraries(self._start, good, names)
        if libraries and mends((tuple(linked),)) is BAD:
            return self._changes_that_matter(libraries)
        return names

    def _installed(self, candidate: BisectCandidate) -> LockedEnv:
        assert isinstance(candidate.step, LockedEnv)
        return self._bench.as_installed(candidate.step)

    def _verify(self, passing: BisectCandidate, causes: Sequence[str]) -> None:
        env = self._installed(passing)
        changes = version_changes(self._start.versions, env.versions)
        changes.sort(key=lambda change: change.package not in causes)
        if all(set(fix.changes) != set(changes) for fix in self.fixes):
            moved = [change.package for change in changes]
            self._searcher.say(f"importing everything that uses {listed(moved)}")
            builds = tuple(pin for pin in env.lock.conda_pins if pin not in self._start.lock.pins)
            self.fixes.append(Fix(changes, lost_imports(self._bench, self._start, env, moved), builds))

    def _note(self, what: str) -> None:
        self.searched.append(what)
        self._searcher.say(f"searching {what}")
