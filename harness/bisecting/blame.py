"""From a good setup and a bad one to the packages that make the difference, and their releases."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Sequence

from harness.bisecting.answer import Answer, Culprit
from harness.bisecting.line import Candidate, Crossing, Searcher
from harness.bisecting.releases import Release, position, releases_of
from harness.bisecting.resolving import Resolver, breaks_metadata
from harness.bisecting.setups import PYTHON, Setup, changes_between, mixed
from harness.errors import BadInput
from harness.search.boundary import Verdict
from harness.search.causes import find_causes

Group = tuple[str, ...]


def candidates(releases: Sequence[Release], resolver: Resolver) -> list[Candidate]:
    return [Candidate(str(one.version), functools.partial(resolver.release, one), one.date) for one in releases]


def ready(release: Release, setup: Setup) -> Candidate:
    """An end that has run already."""
    candidate = Candidate(str(release.version), lambda: setup, release.date)
    assert candidate.step
    return candidate


def causes_between(
    searcher: Searcher, good: Setup, bad: Setup, suspect: str | None = None
) -> tuple[list[str], list[str]]:
    """The packages to blame, and those that only have to move with them."""
    changes = changes_between(good, bad)
    # A package that comes or goes is seldom the cause, and torch alone brings a dozen.
    comings = tuple(change.package for change in changes if not (change.before and change.after))
    groups: list[Group] = [(change.package,) for change in changes if change.package not in comings]
    if len(changes) > 1:
        searcher.say(f"{len(changes)} packages differ: {'; '.join(map(str, changes))}")

    def minimal(among: list[Group], besides: Sequence[str]) -> tuple[list[Group], list[Group]]:
        def judge(subset: tuple[Group, ...]) -> Verdict:
            taken = [*besides, *(name for group in subset for name in group)]
            return searcher.settle(f"changing only {', '.join(taken)}", mixed(good, bad, taken))

        return find_causes(among, judge, (suspect,) if suspect else None)

    causes, companions = minimal(groups + ([comings] if comings else []), [])
    if comings in causes and len(comings) > 1:
        causes.remove(comings)
        among, beside = minimal([(name,) for name in comings], [group[0] for group in (*causes, *companions)])
        causes, companions = causes + among, companions + beside
    return [name for group in causes for name in group], [name for group in companions for name in group]


def blame(
    searcher: Searcher, good: Setup, bad: Setup, causes: list[str], companions: list[str], find_fix: bool
) -> Answer:
    """Each cause's own boundary, with the other causes as the bad setup has them."""
    taken = [*causes, *companions]
    worst = mixed(good, bad, taken)
    answer = Answer(good=good, bad=worst)
    if not causes:
        causes, companions = [name for name in taken if name in good.versions and name in bad.versions] or taken, []
        answer.remarks.append(f"These cannot be tested apart: {', '.join(taken)}.")
        answer.culprits = [Culprit(name, good.versions.get(name), bad.versions.get(name)) for name in causes]
        return answer
    if len(causes) > 1:
        answer.remarks.append(f"It takes {' and '.join(causes)} together: with any of them as before, the test passes.")
    for name in causes:
        culprit = Culprit(name, moves_with=companions)
        answer.culprits.append(culprit)
        crossing = _own_boundary(searcher, culprit, mixed(worst, good, [name]), worst, find_fix)
        if crossing and len(causes) == 1:
            answer.good, answer.bad = crossing.good.step, crossing.bad.step
    if isinstance(answer.bad, Setup) and breaks_metadata(answer.bad):
        answer.remarks.append("Package metadata forbids the bad combination, and was overridden.")
    return answer


def _own_boundary(searcher: Searcher, culprit: Culprit, good: Setup, bad: Setup, find_fix: bool) -> Crossing | None:
    name = culprit.package
    before, after = good.versions.get(name), bad.versions.get(name)
    if name != PYTHON and before and after:
        with contextlib.suppress(BadInput):  # a local wheel or a checkout, which has no releases to search
            releases = releases_of(name, [before, after])
            start, end = (position(releases, name, version) for version in (before, after))
            held = tuple(pin.requirement for pin in bad.lock.pins if pin.name not in culprit.moves_with)
            resolver = Resolver(bad.python.series, held, held=bad, overrides=held, force=True)
            # A companion has to suit each release, so it comes from that release's own day.
            resolver = dataclasses.replace(resolver, since=resolver.earliest_day() if culprit.moves_with else None)
            line = candidates(releases, resolver)
            line[start], line[end] = ready(releases[start], good), ready(releases[end], bad)
            return search_line(searcher, culprit, line, start, end, find_fix)
    culprit.last_good, culprit.first_bad = before or "absent", after or "absent"
    return None


def search_line(
    searcher: Searcher, culprit: Culprit, line: list[Candidate], good: int, bad: int, find_fix: bool
) -> Crossing:
    """``line`` has every release, oldest first. A good end that is the newer one makes it a search for the fix."""
    crossing = searcher.cross(culprit.package, line[good : bad + 1] if good < bad else line[bad : good + 1][::-1])
    culprit.add(crossing, is_fix=good > bad)
    if find_fix and good < bad:
        add_fix(searcher, culprit, line[bad:])
    return crossing


def add_fix(searcher: Searcher, culprit: Culprit, later: list[Candidate]) -> None:
    if fix := searcher.cross_back(culprit.package, later):
        culprit.add(fix, is_fix=True)
