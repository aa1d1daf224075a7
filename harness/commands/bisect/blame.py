"""Finds the packages that make the difference between a good and a bad environment, and then their releases."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence

from harness.commands.bisect.answer import Answer, Culprit
from harness.commands.bisect.ends import GoodEndFails
from harness.commands.bisect.locked_env import (
    PYTHON,
    LockedEnv,
    Resolver,
    breaks_metadata,
    linked_libraries,
    mixed,
    with_conda_release,
)
from harness.commands.bisect.releases import Release, position
from harness.commands.bisect.searcher import BisectCandidate, Boundary, Searcher
from harness.commands.search.causes import find_causes
from harness.common.errors import BadInput, NotRun
from harness.common.packages import importance, numbers
from harness.runner.symptom import BAD, Judgement
from harness.stacks.resolving.pythons import find_python

Group = tuple[str, ...]
_RESTARTS = 3


def candidates(
    releases: Sequence[Release], resolve: Callable[[Release], LockedEnv], ends: Mapping[int, LockedEnv]
) -> list[BisectCandidate]:
    """Make a candidate of each release. ``ends`` has, by position, those that have run already."""
    line = [
        BisectCandidate(str(release.version), functools.partial(resolve, release), release.date, release.yanked)
        for release in releases
    ]
    for index, env in ends.items():
        line[index].step = env
    return line


def explain(searcher: Searcher, good: LockedEnv, bad: LockedEnv, find_fix: bool) -> Answer:
    """Blame packages. Start again if the failure turns out flaky, since too few runs may have cleared a mixture."""
    for _ in range(_RESTARTS):
        rate = searcher.sampler.failure_rate
        with contextlib.suppress(GoodEndFails):
            answer = blame(searcher, good, bad, *causes_between(searcher, good, bad), find_fix)
            if rate < 1 or searcher.sampler.failure_rate == 1:
                return answer
        searcher.say("the failure is flaky: checking the mixtures again")
    return blame(searcher, good, bad, *causes_between(searcher, good, bad), find_fix)


def causes_between(
    searcher: Searcher, good: LockedEnv, bad: LockedEnv, suspect: str | None = None
) -> tuple[list[str], list[str]]:
    """Return the packages to blame, and those that only have to move with them."""
    if len(changes := good.changes_to(bad)) > 1:
        searcher.say(f"{len(changes)} packages differ: {'; '.join(map(str, changes))}")
    if bad.lock.conda_pins and not suspect:
        # Most mixtures of conda packages do not load. So narrow it down by those that conda would allow, first.
        causes, companions = _causes(searcher, good, bad, None, callers=True)
        bad = mixed(good, bad, [*causes, *companions], callers=True)
        suspect = min((change.package for change in good.changes_to(bad)), key=lambda name: _rank(name, causes))
    causes, companions = _causes(searcher, good, bad, suspect)
    # A conda package brings the libraries that it is linked to, and the fault may be in one of those.
    linked, libraries = linked_libraries(good, bad, [*causes, *companions])
    if libraries and _settle(searcher, libraries, linked) is BAD:
        return causes_between(searcher, good, libraries)
    return causes, [*companions, *linked]


def _rank(name: str, causes: Sequence[str]) -> tuple[bool, bool, tuple[int, str]]:
    return name != "torch", name not in causes, importance(name)


def _settle(searcher: Searcher, mixture: LockedEnv, taken: Sequence[str]) -> Judgement:
    if not searcher.sampler.tally(mixture):
        searcher.sampler.mixtures += 1
    return searcher.settle("changing only", BisectCandidate(", ".join(taken), lambda: mixture))


def _causes(
    searcher: Searcher, good: LockedEnv, bad: LockedEnv, suspect: str | None, *, callers: bool = False
) -> tuple[list[str], list[str]]:
    changes = sorted(good.changes_to(bad), key=lambda change: change.package)
    # A package that comes or goes is seldom the cause, and torch alone brings a dozen.
    added_or_gone = tuple(change.package for change in changes if not (change.before and change.after))
    groups: list[Group] = [(change.package,) for change in changes if change.package not in added_or_gone]
    if added_or_gone:
        groups.append(added_or_gone)

    def minimal(among: list[Group], besides: Sequence[str]) -> tuple[list[Group], list[Group]]:
        def judge(subset: tuple[Group, ...]) -> Judgement:
            taken = [*besides, *(name for group in subset for name in group)]
            return _settle(searcher, mixed(good, bad, taken, callers=callers), taken)

        return find_causes(among, judge, (suspect,) if suspect else None)

    causes, companions = minimal(groups, [])
    if added_or_gone in causes and len(added_or_gone) > 1:
        causes.remove(added_or_gone)
        among, beside = minimal([(name,) for name in added_or_gone], [group[0] for group in (*causes, *companions)])
        causes, companions = causes + among, companions + beside
    return [name for group in causes for name in group], [name for group in companions for name in group]


def blame(
    searcher: Searcher, good: LockedEnv, bad: LockedEnv, causes: list[str], companions: list[str], find_fix: bool
) -> Answer:
    """Find each cause's own boundary, with the other causes as the bad environment has them."""
    taken = [*causes, *companions]
    worst = mixed(good, bad, taken)
    answer = Answer(good=good, bad=worst)
    if causes:
        culprits = [(Culprit(name, moves_with=companions), _without(name, causes, good, worst)) for name in causes]
    else:
        answer.remarks.append(f"These cannot be tested apart: {', '.join(taken)}.")
        lead = min(taken, key=lambda name: (name != "torch", name == PYTHON, name not in good.pins.keys() & bad.pins))
        culprits = [(Culprit(lead, moves_with=[name for name in taken if name != lead]), good)]
    if len(causes) > 1:
        answer.remarks.append(f"It takes {' and '.join(causes)} together: with any of them as before, the test passes.")
    for culprit, without_it in culprits:
        answer.culprits.append(culprit)
        boundary = _own_boundary(searcher, culprit, without_it, worst, find_fix)
        if boundary and len(culprits) == 1:
            answer.good, answer.bad = boundary.good.step, boundary.bad.step
    if isinstance(answer.bad, LockedEnv) and breaks_metadata(answer.bad):
        answer.remarks.append("Package metadata forbids the bad combination, and was overridden.")
    return answer


def _without(name: str, causes: Sequence[str], good: LockedEnv, worst: LockedEnv) -> LockedEnv:
    """Undo one cause. Of a conda package, undo what it has brought too, unless another cause needs that."""
    if worst.lock.conda_pins:
        return mixed(good, worst, [cause for cause in causes if cause != name])
    return mixed(worst, good, [name])


def _own_boundary(
    searcher: Searcher, culprit: Culprit, good: LockedEnv, bad: LockedEnv, find_fix: bool
) -> Boundary | None:
    name = culprit.package
    before, after = good.versions.get(name), bad.versions.get(name)
    if name == PYTHON and good.python.path and bad.python.path:
        line = [BisectCandidate(series, functools.partial(_on_python, bad, series)) for series in _series(good, bad)]
        line[0].step, line[-1].step = good, bad
        return search_line(searcher, culprit, line, 0, len(line) - 1, find_fix=False)
    if before == after or bool(good.channels_of(name)) != bool(bad.channels_of(name)):  # no release lies between
        before, after = good.builds.get(name), bad.builds.get(name)
    elif before and after:
        try:
            releases = bad.releases_of(name, [before, after])
            start, end = position(releases, name, before), position(releases, name, after)
        except BadInput as error:
            # A local wheel or a checkout has none.
            if bad.channels_of(name) or not (good.pins[name].content or bad.pins[name].content):
                culprit.untestable["releases in between"] = str(error)
        else:
            resolve = functools.partial(_beside_the_rest, good, bad, culprit.moves_with)
            line = candidates(releases, resolve, {start: good, end: bad})
            return search_line(searcher, culprit, line, start, end, find_fix)
    if searcher.sampler.observe(good).is_bad:  # as at any boundary, the good side must pass last
        raise GoodEndFails
    culprit.last_good, culprit.first_bad = before or "absent", after or "absent"
    return None


def _series(good: LockedEnv, bad: LockedEnv) -> list[str]:
    first, last = (numbers(env.python.series)[1] for env in (good, bad))
    step = 1 if last >= first else -1
    return [f"3.{minor}" for minor in range(first, last + step, step)]


def _on_python(env: LockedEnv, series: str) -> LockedEnv:
    return LockedEnv(find_python(series), env.lock)


def _beside_the_rest(good: LockedEnv, bad: LockedEnv, companions: Sequence[str], release: Release) -> LockedEnv:
    """Resolve a release in the bad environment. Its companions move to suit it, by metadata or else by date."""
    if bad.lock.conda_pins:
        return with_conda_release(bad, release, companions)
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
    searcher: Searcher, culprit: Culprit, line: list[BisectCandidate], good: int, bad: int, find_fix: bool
) -> Boundary:
    """Search a line that has every release, oldest first. If the good end is the newer one, this finds the fix."""
    between = line[min(good, bad) : max(good, bad) + 1]
    if good > bad:
        between.reverse()
    boundary = searcher.find_boundary(culprit.package, between)
    culprit.add(boundary, is_fix=good > bad)
    if find_fix and good < bad:
        add_fix(searcher, culprit, line[bad:])
    return boundary


def add_fix(searcher: Searcher, culprit: Culprit, later: list[BisectCandidate]) -> None:
    if good := searcher.find_good(culprit.package, later):
        culprit.add(searcher.find_boundary(culprit.package, later[good::-1]), is_fix=True)
