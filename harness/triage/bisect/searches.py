"""The kinds of search: a package's releases, two dates, two environments, a list of stacks."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.common.errors import BadInput, NotRun
from harness.common.packages import numbers
from harness.stacks.nearest import nearest
from harness.stacks.pasted import Pasted
from harness.stacks.prepare import Source
from harness.stacks.pythons import python_series
from harness.stacks.uv import Unreachable
from harness.triage.bisect.answer import Answer, Culprit
from harness.triage.bisect.blame import add_fix, blame, candidates, causes_between, explain, ready, search_line
from harness.triage.bisect.judges import BadEndPasses, Inconclusive
from harness.triage.bisect.line import Candidate, Searcher
from harness.triage.bisect.locked_env import LockedEnv, changes_between
from harness.triage.bisect.releases import Release, position, releases_of
from harness.triage.bisect.resolving import Resolver
from harness.triage.search.boundary import gallop

_OUR_PYTHON = "{}.{}".format(*sys.version_info)
_WEEKS_BACK = 520


@dataclass(frozen=True)
class Bisector:
    searcher: Searcher
    python: str | None
    requirements: tuple[str, ...]
    find_fix: bool
    override: bool

    def releases(self, package: str, good: str | None, bad: str) -> Answer:
        releases = releases_of(package, [end for end in (good, bad) if end])
        end = position(releases, package, bad)
        start = position(releases, package, good) if good else None
        if start == end:
            raise BadInput(f"--good and --bad are the same release of {package}")
        python = self.python or _python_for([releases[end], releases[end if start is None else start]])
        resolver = Resolver(python, self.requirements, force=self.override)
        resolver = dataclasses.replace(resolver, since=resolver.earliest_day())
        if start is None:
            start = self._look_back(candidates(releases, resolver), end, package)
        try:
            resolver, setups = self._hold_the_rest(resolver, releases[start], releases[end])
        except BadEndPasses:
            ends = [resolver.release(releases[index]) for index in (start, end)]
            if len(changes_between(*ends)) < 2:
                raise
            self.searcher.say(f"{package} {bad} passes with the rest held still: trying the packages of its own day")
            return self._between(*ends)
        line = candidates(releases, resolver)
        for index, setup in zip((start, end), setups, strict=True):
            line[index] = ready(releases[index].version, setup, releases[index].date)
        culprit = Culprit(package)
        crossing = search_line(self.searcher, culprit, line, start, end, find_fix=False)
        before, after = crossing.good.step, crossing.bad.step
        assert isinstance(before, LockedEnv)
        assert isinstance(after, LockedEnv)

        causes, companions = causes_between(self.searcher, before, after, package)
        if causes not in ([package], []):
            answer = blame(self.searcher, before, after, causes, companions, self.find_fix)
            answer.remarks.insert(
                0, f"The failure comes with {package} {crossing.bad.label}, which moves other packages."
            )
            return answer
        culprit.moves_with = [name for name in companions if name != package]
        remarks = [] if causes else [f"It could not be tested apart from {', '.join(culprit.moves_with)}."]
        if self.find_fix and start < end:
            add_fix(self.searcher, culprit, line[end:])
        if resolver.force:
            remarks.append(f"Other packages' limits on {package} were overridden.")
        return Answer([culprit], before, after, remarks)

    def _hold_the_rest(
        self, resolver: Resolver, good: Release, bad: Release
    ) -> tuple[Resolver, tuple[LockedEnv, LockedEnv]]:
        """As on the older end's day. Where the good end fails so, as on the newer end's, or as today."""
        older, newer = sorted((good, bad), key=lambda release: release.version)
        first: tuple[LockedEnv, LockedEnv, str] | None = None
        for since in dict.fromkeys([resolver.since, max(newer.date or "", resolver.since or ""), None]):
            holding, setups = _resolve_ends(dataclasses.replace(resolver, since=since), older, good, bad)
            if first and setups[0] == first[0]:
                continue
            fault = self.searcher.judge.check_good_end(setups[0])
            if not fault:
                self.searcher.judge.check_bad_end(setups[1])
                return holding, setups
            self.searcher.say(f"{good.package} {good.version} is not good beside the packages of its day: {fault}")
            first = first or (*setups, fault)
        assert first
        raise self.searcher.refusal(*first)

    def _look_back(self, line: list[Candidate], bad: int, name: str) -> int:
        if not (step := line[bad].step):
            raise Inconclusive(f"the bad end does not install: {line[bad].obstacle}")
        if not self.searcher.judge.timeout:
            self.searcher.say("with no good end to time, nothing counts as a hang unless you pass --timeout")
        self.searcher.judge.check_bad_end(step)
        back = line[bad::-1]
        found = gallop(
            len(back), lambda at: self.searcher.settle(f"{name} {back[at].label}", back[at].step, back[at].obstacle)
        )
        if found is None:
            raise Inconclusive(f"no good end was found, going back as far as {line[0].label}")
        return bad - found

    def dates(self, good: str | None, bad: str) -> Answer:
        if not self.requirements:
            raise BadInput("a search by date needs the packages to install: add --with REQUIREMENT")
        resolver = Resolver(self.python or _OUR_PYTHON, self.requirements)
        if good is None:
            days = [str(_day(bad) - datetime.timedelta(weeks=weeks)) for weeks in range(_WEEKS_BACK, -1, -1)]
            line = [Candidate(day, functools.partial(resolver.as_of, day)) for day in days]
            good = days[self._look_back(line, _WEEKS_BACK, "as of")]
        return self._between(resolver.as_of(str(_day(good))), resolver.as_of(str(_day(bad))))

    def environments(self, good: Path, bad: Path) -> Answer:
        setups, remarks = [], []
        for path in (good, bad):
            pasted = Pasted.read(str(path), path, whole_up_to=math.inf).with_requirements(self.requirements)
            found = nearest(pasted, self.searcher.say, python=self.python, tools=False)
            setups.append(LockedEnv(found.python, found.lock))
            remarks += [f"{path} differs as rebuilt. {difference}" for difference in found.differences]
        try:
            answer = self._between(*setups)
        except Inconclusive as reason:
            answer = Answer(reason=str(reason))
        answer.remarks += remarks
        return answer

    def _between(self, good: LockedEnv, bad: LockedEnv) -> Answer:
        if good.versions == bad.versions:
            raise Inconclusive("the two ends resolve to the same packages")
        self.searcher.check_ends(good, bad)
        return explain(self.searcher, good, bad, self.find_fix)

    def stacks(self, sources: Sequence[Source]) -> Answer:
        line = [Candidate(source.name, functools.partial(lambda one: one, source)) for source in sources]
        first, last = line[0].step, line[-1].step
        assert first
        assert last
        self.searcher.check_ends(first, last)
        crossing = self.searcher.cross("stack", line)
        return Answer([Culprit("stack").add(crossing)], crossing.good.step, crossing.bad.step)


def _resolve_ends(
    resolver: Resolver, older: Release, good: Release, bad: Release
) -> tuple[Resolver, tuple[LockedEnv, LockedEnv]]:
    """An end that metadata forbids was installed somehow, so it is forced."""
    try:
        holding = dataclasses.replace(resolver, held=resolver.release(older))
        return holding, (holding.release(good), holding.release(bad))
    except NotRun as obstacle:
        if resolver.force or isinstance(obstacle, Unreachable):
            raise
    return _resolve_ends(dataclasses.replace(resolver, force=True), older, good, bad)


def _python_for(ends: Sequence[Release]) -> str:
    """The nearest to our own among those that suit both ends, or else the bad end."""
    nearest_first = sorted(python_series(), key=lambda series: abs(numbers(series)[1] - sys.version_info.minor))
    return max(nearest_first, key=lambda series: [end.suits(series) for end in ends])


def _day(text: str) -> datetime.date:
    try:
        return max(datetime.date.fromisoformat(text), datetime.date(1990, 1, 1))  # older than any package
    except ValueError:
        raise BadInput(f"{text!r} is no date such as 2023-11-10; a version needs --package") from None
