"""Finds the installable stack that is nearest to a pasted one, and lists every way in which it differs."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.common.errors import NotRun
from harness.common.output import counted
from harness.common.packages import SPEC_PACKAGES, matters, numbers
from harness.common.system.hardware import this_machine
from harness.stacks.installing.build import Locked
from harness.stacks.installing.conda_locks import with_wheels
from harness.stacks.installing.nearest_conda import nearest_on_channels
from harness.stacks.installing.source_packages import TOO_SLOW_TO_BUILD, install_from_source, wheels_only
from harness.stacks.pastes.claims import Trust, extends
from harness.stacks.pastes.pasted import ONLY_CONDA, Pasted
from harness.stacks.resolving.lock import ANY_NUMPY, Lock, Pin, Rules, resolve
from harness.stacks.resolving.pythons import Python, find_python, pythons_for
from harness.stacks.resolving.tools import with_test_tools
from harness.stacks.resolving.torch_builds import cuda_of
from harness.stacks.spec import Spec, names_of, pin
from harness.stacks.uv.command import BuildFailed, Unreachable, source_options

Say = Callable[[str], None]
MayBuild = Callable[[Sequence[str]], bool]
_TEST_TOOLS = (ANY_NUMPY, "pytest>=7", "hypothesis")
_NO_WHEEL = re.compile(r"Wheels are required for `([\w.-]+)`")


def nearest(
    pasted: Pasted, say: Say, *, python: str | None = None, tools: bool = True, may_build: MayBuild | None = None
) -> Locked:
    """Pin each package as near to its pasted version as the more important packages allow.

    Building a source package runs its code. ``may_build`` is asked about each that has no wheel. Without it,
    only the user's own additions are built.
    """
    if pasted.conda_specs:
        return _nearest_with_conda(pasted, say, tools)
    found = find_python(python) if python else choose_python(pasted)
    say(f"finding the nearest stack that installs, for {counted(len(pasted.wanted), 'package')}")
    search = _NearestSearch(pasted, found, say, may_build)
    packages, taken = pasted.packages, set(names_of(pasted.packages))
    if tools:
        packages += _TEST_TOOLS
        taken |= {"pytest", "pluggy", "hypothesis"}
    spec = Spec(pasted.name, found.series, packages=packages)
    wanted = {package: version for package, version in pasted.wanted.items() if package not in taken}
    while True:
        best = search.with_all(search.resolve(spec), wanted)
        # Pin their dependencies too where the paste lists them, since the culprit is often a dependency.
        listed = {name: version for name, version in pasted.dump.packages.items() if name not in {*taken, *wanted}}
        needed = {package.name: listed[package.name] for package in best.lock.pins if package.name in listed}
        best = search.with_all(best, needed, exactly=True)
        if search.sources_build(best.lock):
            break
    differences = _differences(pasted, best, {**wanted, **needed}, search.not_built)
    return dataclasses.replace(best, differences=tuple(differences))


def _nearest_with_conda(pasted: Pasted, say: Say, tools: bool) -> Locked:
    """Rebuild the conda packages, and then add those that pip had installed, each where it has a wheel."""
    say(f"finding the nearest stack that installs, for {counted(len(pasted.conda_specs), 'conda package')}")
    best = nearest_on_channels(pasted.name, pasted.conda_specs, pasted.conda_channels)
    differences, taken = list(best.differences), names_of(pasted.packages)
    pins = [name + _as_range(version) for name, version in pasted.wanted.items() if name not in taken]
    python = Python(None, best.python.version)
    for text in list(pins):
        try:
            resolve(Spec("a pin", python.series, packages=(text,)), python, Rules((), (*wheels_only(), "--no-deps")))
        except NotRun as obstacle:
            if isinstance(obstacle, Unreachable):
                raise
            pins.remove(text)
            differences.append(f"{text}: left out, as the index has no such wheel")
    listed = dataclasses.replace(best, spec=dataclasses.replace(best.spec, overrides=tuple(pins)))
    best = with_wheels(listed, [*pins, *pasted.packages], say, Rules((), wheels_only()))
    if tools:
        best = dataclasses.replace(best, lock=with_test_tools(best.python, best.lock))
    return dataclasses.replace(best, differences=(*differences, *_left_out(pasted, best), *pasted.dump.remarks))


def _as_range(version: str) -> str:
    if numbers(version):
        return f"=={version}"
    return version


def choose_python(pasted: Pasted) -> Python:
    """Choose the Python that is stated, or else one that is allowed and for which the pins have wheels."""
    stated = numbers(pasted.dump.versions.get("python", ""))[:2]
    if len(stated) == 2:
        return find_python("{}.{}".format(*max(stated, (3, 7))))
    ranges = {}
    for package, version in pasted.wanted.items():
        if numbers(version):  # or else it is a range already
            version = f"=={'.'.join(map(str, numbers(version)))}.*"
        ranges[package] = SpecifierSet(version)
    *preferred, last = pythons_for(pasted.pythons, ranges)
    for series in preferred:
        with contextlib.suppress(NotRun):
            return find_python(series)
    return find_python(last)


def _ranges(ranges: Sequence[SpecifierSet]) -> str:
    return " or ".join(map(str, ranges))


class _NearestSearch:
    """Resolves a pasted stack step by step, and keeps what it learns about the packages that have no wheel."""

    def __init__(self, pasted: Pasted, python: Python, say: Say, may_build: MayBuild | None) -> None:
        self._pasted, self._python, self._say, self._may_build = pasted, python, say, may_build
        self._allowed: set[str] = set()
        self.not_built: dict[str, str] = {}
        """Why each package that has no wheel was not built."""

    def resolve(self, spec: Spec) -> Locked:
        while True:
            rules = Rules((), wheels_only(but=self._allowed - self.not_built.keys()))
            try:
                return Locked(spec, self._python, resolve(spec, self._python, rules))
            except NotRun as obstacle:
                if not self._learns_from(obstacle):
                    raise

    def _learns_from(self, obstacle: NotRun) -> bool:
        """Decide about a package that has no wheel. Tell whether that calls for another try."""
        decided = {*TOO_SLOW_TO_BUILD, *self._allowed, *self.not_built}
        if isinstance(obstacle, BuildFailed):
            name = re.findall(r"could not build ([\w.-]*)", str(obstacle))[0]
            is_new = name not in self.not_built
            self.not_built[name] = str(obstacle)
            return is_new
        for name in sorted({*_NO_WHEEL.findall(str(obstacle))} - decided):
            if name in names_of(self._pasted.packages) or (self._may_build and self._may_build([name])):
                self._allowed.add(name)
                return True
            self.not_built[name] = f"it has no wheel, and is built only if you ask, as with --with {name}"
        return False

    def sources_build(self, lock: Lock) -> bool:
        """Build each source package on trial, so that one that fails does not cost the whole stack."""
        for package in lock.pins:
            if package.is_source and not lock.stale and package.name not in self.not_built:
                self._say(f"{package} has no wheel: building it from source")
                try:
                    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
                        options = ["--python", self._python.path, "--target", folder, *source_options()]
                        install_from_source(package, lock, options)
                except BuildFailed as obstacle:
                    self.not_built[package.name] = str(obstacle)
                    return False
        return True

    def with_all(self, best: Locked, wanted: Mapping[str, str], *, exactly: bool = False) -> Locked:
        """Add all the packages at once, which usually works. Add a package that the resolver rejects by itself."""
        groups = collections.deque([list(wanted)])
        while groups:
            group = groups.popleft()
            if len(group) == 1:
                best = self._with_one(best, group[0], wanted, exactly=exactly)
            elif group:
                try:
                    best = self._with_group(best, {name: wanted[name] for name in group}, exactly=exactly)
                except NotRun as obstacle:
                    words = set(re.findall(r"\w(?:[\w.-]*\w)?", str(obstacle)))
                    at = next((index for index, name in enumerate(group) if name in words), 0)
                    groups.extendleft([group[at + 1 :], [group[at]], group[:at]])
        return best

    def _with_group(self, best: Locked, group: Mapping[str, str], *, exactly: bool) -> Locked:
        spec = best.spec
        for package, version in group.items():
            spec = next(self._choices(spec, package, version))
        # Forcing torch or k2 by its version alone would lose the choice of its build.
        forced = [self._exact(name, version) for name, version in group.items() if self._is_listed(name, version)]
        forced = [text for text in forced if names_of([text])[0] not in SPEC_PACKAGES]
        try:
            return self.resolve(spec)
        except NotRun as obstacle:
            if exactly or not forced or isinstance(obstacle, Unreachable):
                raise
        return self.resolve(_forcing(spec, forced))

    def _with_one(self, best: Locked, package: str, wanted: Mapping[str, str], *, exactly: bool) -> Locked:
        version = wanted[package]
        choices = list(dict.fromkeys(self._choices(best.spec, package, version)))
        if exactly:
            del choices[1:]
        if self._is_listed(package, version) and self._pasted.left_out.get(package) != ONLY_CONDA:
            # Overriding the requirements comes after every build of that very version, and before other versions.
            builds = 1
            if package == "torch":
                builds = sum(choice.torch == choices[0].torch for choice in choices)
            forced = [self._held(locked) for locked in best.lock.pins if locked.version == wanted.get(locked.name)]
            choices.insert(builds, _forcing(choices[0], [*forced, self._exact(package, version)]))
        for spec in choices:
            try:
                return self.resolve(spec)
            except NotRun as obstacle:
                if isinstance(obstacle, Unreachable) and spec == choices[-1]:
                    raise  # not even the main index answers
        return best

    def _is_listed(self, package: str, version: str) -> bool:
        """Say whether exactly this version was installed. It is then kept even where metadata forbids it."""
        return bool(numbers(version)) and self._pasted.dump.facts[package].trust >= Trust.LISTED

    def _held(self, locked: Pin) -> str:
        """Write the requirement that keeps a package as it is locked."""
        if locked.url:
            return locked.requirement
        return self._exact(locked.name, str(locked.version))

    def _exact(self, package: str, version: str) -> str:
        return f"{package}{self._pasted.extras.get(package, '')}=={Version(version).public}"

    def _choices(self, spec: Spec, package: str, version: str) -> Iterator[Spec]:
        """Yield specs that add the package, from the exact version to the loosest acceptable one."""
        dump, name = self._pasted.dump, package + self._pasted.extras.get(package, "")

        def adding(requirement: str) -> Spec:
            return dataclasses.replace(spec, packages=(*spec.packages, requirement))

        if numbers(version):
            stated = Version(version)
            series = ".".join(map(str, stated.release[:2]))
            if dump.facts[package].trust > Trust.TYPED:
                first = f"{name}=={stated.public}"
            else:  # in a sentence, two numbers mean a series
                first = pin(name, stated.public)
            versions, older = [stated.public, stated.base_version, series], [f"{name}<={stated.base_version}"]
        else:
            first, older = name + version, []
            versions = re.findall(r"^==(\d+\.\d+)\.\*$", version)
        if package == "torch" and versions:
            cuda = dump.versions.get("cuda", "")
            builds: list[str | None] = [None]
            if re.fullmatch(r"cpu|\d+\.\d", cuda):
                builds.insert(0, cuda)
            yield from (dataclasses.replace(spec, torch=near, cuda=build) for near in versions for build in builds)
        elif package in SPEC_PACKAGES and versions:
            yield from (dataclasses.replace(spec, **{package: near}) for near in versions)  # type: ignore[arg-type]
        else:
            yield from map(adding, [first, *(pin(name, near) for near in versions[1:])])
        # Where the index lacks the whole series, the name may be a private package's, and a stranger's there.
        if matters(package) or package in dump.involved:
            yield from map(adding, [*older, name])


def _forcing(spec: Spec, requirements: Sequence[str]) -> Spec:
    return dataclasses.replace(spec, overrides=tuple(dict.fromkeys([*spec.overrides, *requirements])))


def _satisfies(version: str, stated: str, *, is_range: bool) -> bool:
    if is_range:
        return SpecifierSet(stated).contains(version, prereleases=True)
    return extends(version, stated)


def _differences(pasted: Pasted, best: Locked, asked: Mapping[str, str], not_built: Mapping[str, str]) -> Iterator[str]:
    original, machine = pasted.dump.versions, this_machine()
    locked = {package.name: package.version or "" for package in best.lock.pins}
    here = {
        "python": best.python.version,
        "cuda": cuda_of(locked["torch"]) if "torch" in locked else None,
        "system": machine.system.split()[0],
        "gpu": machine.gpus[0].name if machine.gpus else None,
        "driver": machine.driver,
    }
    if not pasted.pythons and "python" not in original:
        yield f"python: not stated; {best.python.version} here"
    elif pasted.pythons and not any(best.python.version in allowed for allowed in pasted.pythons):
        yield f"python: {_ranges(pasted.pythons)} in the original; {best.python.version} here"
    stated = {**{name: original[name] for name in here if name in original}, **asked}
    stated.update({name: original[name] for name in locked if name in original})
    for name, version in stated.items():
        ours = here.get(name) or locked.get(name)
        is_range = name in asked and not numbers(version)
        if ours and _satisfies(ours, version, is_range=is_range):
            continue
        difference = f"{name}: {version or 'any'} in the original; {ours or 'none'} here"
        if name in not_built:
            difference += f" ({not_built[name]})"
        yield difference
    yield from (f"{name}: {why}" for name, why in not_built.items() if name not in stated)
    for name in sorted(asked.keys() & locked.keys()):
        if name in pasted.from_conda:
            yield f"{name}: conda's build in the original; a wheel here"
        if pasted.dump.stands_in(name):
            yield f"{name}: the original states only the version that k2 was built with"
    yield from (f"{name}: the file also says {others[0].value}" for name, others in pasted.dump.conflicts.items())
    if best.spec.overrides:
        yield "its versions do not meet each other's requirements, which are overridden here"
    if unlisted := [name for name in locked if name not in original and name not in asked]:
        yield f"not listed in the original, so at their newest: {', '.join(unlisted)}"
    yield from _left_out(pasted, best)
    yield from pasted.dump.remarks


def _left_out(pasted: Pasted, best: Locked) -> Iterator[str]:
    locked, by_reason = {package.name for package in best.lock.pins}, collections.defaultdict(list)
    for name, why in pasted.left_out.items():
        if name not in locked:
            by_reason[why].append(name)
    yield from (f"left out, as {why}: {', '.join(sorted(names))}" for why, names in by_reason.items())
