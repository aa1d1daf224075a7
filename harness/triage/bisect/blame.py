"""From a good setup and a bad one to the packages that make the difference, and their releases."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Sequence

from harness.common.errors import BadInput, NotRun
from harness.common.packages import numbers
from harness.stacks.pythons import find_python
from harness.triage.bisect.answer import Answer, Culprit
from harness.triage.bisect.judges import GoodEndFails
from harness.triage.bisect.line import Boundary, Candidate, Searcher
from harness.triage.bisect.locked_env import PYTHON, LockedEnv, changes_between, mixed
from harness.triage.bisect.releases import Release, position, releases_of
from harness.triage.bisect.resolving import Resolver, breaks_metadata
from harness.triage.bisect.trial_runner import key_of
from harness.triage.search.boundary import StepResult
from harness.triage.search.causes import find_causes

Group = tuple[str, ...]
_SECOND_THOUGHTS = 3


def candidates(releases: Sequence[Release], resolver: Resolver) -> list[Candidate]:
    return [Candidate(str(one.version), functools.partial(resolver.release, one), one.date) for one in releases]


def ready(version: object, setup: LockedEnv, date: str | None = None) -> Candidate:
    """An end that has run already."""
    candidate = Candidate(str(version), lambda: setup, date)
    assert candidate.step
    return candidate


def explain(searcher: Searcher, good: LockedEnv, bad: LockedEnv, find_fix: bool) -> Answer:
    """Starts again where the failure turns out flaky, since a mixture may have been cleared by too few runs."""
    for _ in range(_SECOND_THOUGHTS):
        rate = searcher.judge.failure_rate
        with contextlib.suppress(GoodEndFails):
            answer = blame(searcher, good, bad, *causes_between(searcher, good, bad), find_fix)
            if rate < 1 or searcher.judge.failure_rate == 1:
                return answer
        searcher.say("the failure is flaky: checking the mixtures again")
    return blame(searcher, good, bad, *causes_between(searcher, good, bad), find_fix)


def causes_between(
    searcher: Searcher, good: LockedEnv, bad: LockedEnv, suspect: str | None = None
) -> tuple[list[str], list[str]]:
    """The packages to blame, and those that only have to move with them."""
    changes = changes_between(good, bad)
    # A package that comes or goes is seldom the cause, and torch alone brings a dozen.
    comings = tuple(change.package for change in changes if not (change.before and change.after))
    groups: list[Group] = [(change.package,) for change in changes if change.package not in comings]
    if len(changes) > 1:
        searcher.say(f"{len(changes)} packages differ: {'; '.join(map(str, changes))}")

    def minimal(among: list[Group], besides: Sequence[str]) -> tuple[list[Group], list[Group]]:
        def judge(subset: tuple[Group, ...]) -> StepResult:
            taken = [*besides, *(name for group in subset for name in group)]
            mixture = mixed(good, bad, taken)
            searcher.judge.mixtures += key_of(mixture) not in searcher.judge.tallies
            return searcher.settle(f"changing only {', '.join(taken)}", mixture)

        return find_causes(among, judge, (suspect,) if suspect else None)

    causes, companions = minimal(groups + ([comings] if comings else []), [])
    if comings in causes and len(comings) > 1:
        causes.remove(comings)
        among, beside = minimal([(name,) for name in comings], [group[0] for group in (*causes, *companions)])
        causes, companions = causes + among, companions + beside
    return [name for group in causes for name in group], [name for group in companions for name in group]


def blame(
    searcher: Searcher, good: LockedEnv, bad: LockedEnv, causes: list[str], companions: list[str], find_fix: bool
) -> Answer:
    """Each cause's own boundary, with the other causes as the bad setup has them."""
    taken = [*causes, *companions]
    worst = mixed(good, bad, taken)
    answer = Answer(good=good, bad=worst)
    if not causes:
        answer.remarks.append(f"These cannot be tested apart: {', '.join(taken)}.")
        lead = min(taken, key=lambda name: (name != "torch", name == PYTHON, name not in good.pins.keys() & bad.pins))
        culprit = Culprit(lead, moves_with=[name for name in taken if name != lead])
        answer.culprits.append(culprit)
        if crossing := _own_boundary(searcher, culprit, good, worst, find_fix):
            answer.good, answer.bad = crossing.good.step, crossing.bad.step
        return answer
    if len(causes) > 1:
        answer.remarks.append(f"It takes {' and '.join(causes)} together: with any of them as before, the test passes.")
    for name in causes:
        culprit = Culprit(name, moves_with=companions)
        answer.culprits.append(culprit)
        crossing = _own_boundary(searcher, culprit, mixed(worst, good, [name]), worst, find_fix)
        if crossing and len(causes) == 1:
            answer.good, answer.bad = crossing.good.step, crossing.bad.step
    if isinstance(answer.bad, LockedEnv) and breaks_metadata(answer.bad):
        answer.remarks.append("Package metadata forbids the bad combination, and was overridden.")
    return answer


def _own_boundary(
    searcher: Searcher, culprit: Culprit, good: LockedEnv, bad: LockedEnv, find_fix: bool
) -> Boundary | None:
    name = culprit.package
    before, after = good.versions.get(name), bad.versions.get(name)
    if name == PYTHON:
        line = [Candidate(series, functools.partial(_on_python, bad, series)) for series in _series(good, bad)]
        line[0], line[-1] = ready(good.python.series, good), ready(bad.python.series, bad)
        crossing = searcher.cross(name, line)
        culprit.add(crossing)
        return crossing
    try:
        releases = releases_of(name, [before, after]) if before and after else []
        start, end = (position(releases, name, version) if releases else 0 for version in (str(before), str(after)))
    except BadInput as error:
        releases = []
        if not (good.pins[name].content or bad.pins[name].content):  # a local wheel or a checkout has none
            culprit.untestable["releases in between"] = str(error)
    if not releases:
        culprit.last_good, culprit.first_bad = before or "absent", after or "absent"
        return None
    resolve = functools.partial(_beside_the_rest, good, bad, culprit.moves_with)
    line = [Candidate(str(one.version), functools.partial(resolve, one), one.date) for one in releases]
    for index, setup in ((start, good), (end, bad)):
        line[index] = ready(releases[index].version, setup, releases[index].date)
    return search_line(searcher, culprit, line, start, end, find_fix)


def _series(good: LockedEnv, bad: LockedEnv) -> list[str]:
    first, last = (numbers(setup.python.series)[1] for setup in (good, bad))
    step = 1 if last >= first else -1
    return [f"3.{minor}" for minor in range(first, last + step, step)]


def _on_python(setup: LockedEnv, series: str) -> LockedEnv:
    return LockedEnv(find_python(series), setup.lock)


def _beside_the_rest(good: LockedEnv, bad: LockedEnv, companions: Sequence[str], release: Release) -> LockedEnv:
    """Each companion is chosen to suit the release: by metadata if that can be met, and else by date."""
    held = tuple(pin.requirement for pin in bad.lock.pins if pin.name not in (*companions, release.package))
    free = [name for name in companions if name in good.pins and name in bad.pins]
    resolver = Resolver(bad.python.series, (*held, *free), held=bad, overrides=held, force=True)
    if not companions:
        return resolver.release(release)
    resolver = dataclasses.replace(resolver, since=resolver.earliest_day())
    with contextlib.suppress(NotRun):
        return dataclasses.replace(resolver, force=False).release(release)
    return resolver.release(release)


def search_line(
    searcher: Searcher, culprit: Culprit, line: list[Candidate], good: int, bad: int, find_fix: bool
) -> Boundary:
    """``line`` has every release, oldest first. A good end that is the newer one makes it a search for the fix."""
    crossing = searcher.cross(culprit.package, line[good : bad + 1] if good < bad else line[bad : good + 1][::-1])
    culprit.add(crossing, is_fix=good > bad)
    if find_fix and good < bad:
        add_fix(searcher, culprit, line[bad:])
    return crossing


def add_fix(searcher: Searcher, culprit: Culprit, later: list[Candidate]) -> None:
    if fix := searcher.cross_back(culprit.package, later):
        culprit.add(fix, is_fix=True)
