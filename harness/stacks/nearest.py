"""Finds the installable stack that is nearest to a pasted one, and lists every way in which it differs."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import sys
from collections.abc import Callable, Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.common.errors import NotRun
from harness.common.packages import CORE_PACKAGES, SPEC_PACKAGES, numbers
from harness.common.system.hardware import this_machine
from harness.stacks.build import Locked
from harness.stacks.envinfo.claims import Trust
from harness.stacks.envinfo.dump import Dump, extends
from harness.stacks.index import all_files
from harness.stacks.lock import Lock, Rules, resolve
from harness.stacks.pasted import Pasted
from harness.stacks.pythons import Python, find_python, python_series
from harness.stacks.spec import Spec, pin, requirement_name
from harness.stacks.torch_builds import cuda_of
from harness.stacks.uv import Unreachable

# Building a source archive runs its code, and a stranger chose these names.
_RULES = Rules(tools=(), options=("--only-binary=:all:",))
_TEST_TOOLS = ("numpy>=1.14", "pytest>=7", "hypothesis")


def nearest(pasted: Pasted, say: Callable[[str], None], *, python: str | None = None, tools: bool = True) -> Locked:
    """Pin package by package, the most important first, each as near as those before it allow."""
    say("finding the nearest stack that installs")
    found = find_python(python) if python else choose_python(pasted)
    spec = Spec(pasted.name, found.series, packages=(*pasted.packages, *(_TEST_TOOLS if tools else ())))
    best = Locked(spec, found, resolve(spec, found, _RULES))
    taken = {*map(requirement_name, pasted.packages), *(("pytest", "pluggy", "hypothesis") if tools else ())}
    wanted = {package: version for package, version in pasted.wanted.items() if package not in taken}
    best = _with_all(best, wanted, pasted.dump)
    # What those need is pinned too where the paste lists it: the culprit is often among them.
    listed = pasted.dump.packages
    needed = {one.name: listed[one.name] for one in best.lock.pins if one.name in listed.keys() - taken - set(wanted)}
    best = _with_all(best, needed, pasted.dump, exactly=True)
    return dataclasses.replace(best, differences=tuple(_differences(pasted, best, {**wanted, **needed})))


def choose_python(pasted: Pasted) -> Python:
    """Choose the Python that is stated, or else the newest for which its main package has a wheel."""
    stated = numbers(pasted.dump.versions.get("python", ""))[:2]
    if len(stated) == 2:
        return find_python("{}.{}".format(*max(stated, (3, 7))))
    package, version = next(iter(pasted.wanted.items()))
    allowed = SpecifierSet(f"=={'.'.join(map(str, numbers(version)))}.*" if numbers(version) else version)
    wheels = [file for file in all_files(package) if file.tags and file.version in allowed]
    ours = sys.version_info.minor
    for series in sorted(python_series(), key=lambda one: abs(numbers(one)[1] - ours)):
        if any(wheel.suits(series) for wheel in wheels):
            with contextlib.suppress(NotRun):
                return find_python(series)
    return find_python(None)


def _with_all(best: Locked, wanted: dict[str, str], dump: Dump, *, exactly: bool = False) -> Locked:
    """Add all the packages at once, which usually works, or else one at a time."""
    left = list(wanted.items())
    while left:
        spec = best.spec
        for package, version in left:
            spec = next(_choices(spec, package, version, dump))
        with contextlib.suppress(NotRun):
            return Locked(spec, best.python, resolve(spec, best.python, _RULES))
        package, version = left.pop(0)
        choices = list(dict.fromkeys(_choices(best.spec, package, version, dump)))
        if numbers(version) and dump.facts[package].trust >= Trust.LISTED and not exactly:
            # Versions that were installed together against their metadata may be the very fault.
            builds = sum(one.torch == choices[0].torch for one in choices) if package == "torch" else 1
            choices.insert(builds, _forced(choices[0], best.lock, wanted, f"{package}=={Version(version).public}"))
        for spec in choices[:1] if exactly else choices:
            try:
                best = Locked(spec, best.python, resolve(spec, best.python, _RULES))
                break
            except NotRun as obstacle:
                if isinstance(obstacle, Unreachable) and spec == choices[-1]:
                    raise  # not even the main index answers
    return best


def _forced(spec: Spec, lock: Lock, wanted: dict[str, str], requirement: str) -> Spec:
    settled = [one.requirement for one in lock.pins if one.version == wanted.get(one.name)]
    return dataclasses.replace(spec, overrides=tuple(dict.fromkeys([*spec.overrides, *settled, requirement])))


def _choices(spec: Spec, package: str, version: str, dump: Dump) -> Iterator[Spec]:
    """Yield specs that add the package, from that very version down to any at all."""

    def adding(requirement: str) -> Spec:
        return dataclasses.replace(spec, packages=(*spec.packages, requirement))

    if not numbers(version):
        yield from (adding(package + version), adding(package))
        return
    stated = Version(version)
    series = ".".join(map(str, stated.release[:2]))
    is_exact = dump.facts[package].trust != Trust.TYPED
    versions = [stated.public if is_exact or series != stated.public else series, stated.base_version, series]
    if package == "torch":
        cuda = dump.versions.get("cuda", "")
        builds = [cuda] if re.fullmatch(r"cpu|\d+\.\d", cuda) else []
        yield from (dataclasses.replace(spec, torch=one, cuda=build) for one in versions for build in (*builds, None))
    elif package in SPEC_PACKAGES:
        yield from (dataclasses.replace(spec, **{package: one}) for one in versions)  # type: ignore[arg-type]
    else:
        yield adding(f"{package}=={stated.public}" if is_exact else pin(package, stated.public))
        yield from (adding(pin(package, one)) for one in versions[1:])
    yield from (adding(f"{package}<={stated.base_version}"), adding(package))


def _differences(pasted: Pasted, best: Locked, asked: dict[str, str]) -> Iterator[str]:
    original, machine = pasted.dump.versions, this_machine()
    locked = {one.name: one.version or "" for one in best.lock.pins}
    here = {
        "python": best.python.version,
        "cuda": cuda_of(locked["torch"]) if "torch" in locked else None,
        "system": machine.system.split()[0],
        "gpu": machine.gpus[0].name if machine.gpus else None,
        "driver": machine.driver,
    }
    if "python" not in original:
        yield f"python: not stated; {best.python.version} here"
    stated = {**{name: original[name] for name in here if name in original}, **asked}
    stated.update({name: original[name] for name in locked if name in original})
    for name, version in stated.items():
        ours = here.get(name) or locked.get(name)
        is_range = name in asked and not numbers(version)
        if not ours or not (ours in SpecifierSet(version) if is_range else extends(ours, version)):
            yield f"{name}: {version or 'any'} in the original; {ours or 'none'} here"
    for name in sorted(asked.keys() & locked.keys() & original.keys()):
        claim = pasted.dump.facts[name]
        if claim.source == "conda list" and name in CORE_PACKAGES:
            yield f"{name}: conda's build in the original; a wheel here"
        if claim.trust == Trust.BUILD_TIME:
            yield f"{name}: the original states only the version that k2 was built with"
    yield from (f"{name}: the file also says {others[0].value}" for name, others in pasted.dump.conflicts.items())
    if best.spec.overrides:
        yield "its versions do not meet each other's requirements, which are overridden here"
    if unlisted := [name for name in locked if name not in original and name not in asked]:
        yield f"not listed in the original, so at their newest: {', '.join(unlisted)}"
    if left_out := pasted.dump.packages.keys() - locked.keys() - asked.keys():
        yield f"{len(left_out)} other packages of the original are left out"
    yield from pasted.dump.remarks
