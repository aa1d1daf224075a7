"""Rebuilds the user's environment: as it is listed, and where the list may be only a part of it, completed."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.doctor.solving.changes import installable, release_day
from harness.commands.doctor.solving.request import SolveRequest
from harness.common.errors import NotRun
from harness.stacks.files.reading import StackFile
from harness.stacks.installing.from_files import lock_file
from harness.stacks.installing.nearest import MayBuild, nearest
from harness.stacks.installing.source_packages import wheels_only
from harness.stacks.prepare import Say
from harness.stacks.resolving.lock import Rules, resolve

_MOST_DATED = 30
"""A paste that lists more gives nearly every version, so that a date would decide little."""
_LISTED_PER_GAP = 10
"""A list with fewer gaps than one in this many is a whole freeze, and what it lacks was not installed."""


@dataclass(frozen=True)
class Rebuild:
    env: LockedEnv
    differences: list[str]
    """How it differs from what the user gave."""
    is_partial: bool = False
    """It has only what a short list names, so that any failure but the text's is for lack of the rest."""


def rebuilds(request: SolveRequest, say: Say, may_build: MayBuild) -> Iterator[Rebuild]:
    """Yield the environments that the user may have, the likeliest first. Of a live one there is only one."""
    pasted = request.pasted
    if isinstance(request.exact, StackFile):
        newest = lock_file(request.exact, say, as_it_was=True)
    else:
        newest = request.exact or nearest(pasted, say, tools=False, may_build=may_build)
    if request.exact or newest.lock.conda_pins:
        yield Rebuild(LockedEnv(newest.python, newest.lock), list(newest.differences))
        return
    differences = [line for line in newest.differences if not line.startswith("not listed")]
    listed = {*pasted.wanted, *pasted.dump.packages}
    absent = request.fault and request.fault.absent_package

    def rebuild(env: LockedEnv, when: str | None) -> Rebuild:
        """Keep what is not listed, saying as of ``when`` it is, or else drop it."""
        pins = [pin for pin in env.lock.pins if pin.name in pasted.dump.packages or pin.name != absent]
        if not when:
            pins = [pin for pin in pins if pin.name in listed]
        notes = list(differences)
        if added := [str(pin) for pin in pins if pin.name not in listed]:
            notes.append(f"not listed in the original, and added {when}: {', '.join(added)}")
        return Rebuild(LockedEnv(env.python, dataclasses.replace(env.lock, pins=tuple(pins))), notes)

    completed = LockedEnv(newest.python, newest.lock)
    gaps = len(completed.pins.keys() - listed)
    is_whole = request.is_live or gaps * _LISTED_PER_GAP <= len(listed)
    if is_whole:
        yield rebuild(completed, None)
    if request.is_live or not gaps:
        return
    yield rebuild(completed, "at their newest")
    if len(listed) <= _MOST_DATED:
        with contextlib.suppress(NotRun):
            series, named = newest.python.series, pasted.dump.packages.keys() & completed.pins.keys()
            days = (release_day(completed.versions[name], installable(name, series)) for name in named)
            if day := max(filter(None, days), default=""):
                rules = Rules((), wheels_only(pin.name for pin in newest.lock.pins if pin.is_source))
                lock = resolve(dataclasses.replace(newest.spec, as_of=day), newest.python, rules)
                yield rebuild(LockedEnv(newest.python, lock), f"as of {day}")
    # Without the text's error to go by, any partial list would fail here, for lack of what it leaves out.
    if not is_whole and request.fault:
        yield dataclasses.replace(rebuild(completed, None), is_partial=True)
