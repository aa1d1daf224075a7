"""Resolves a file to the stack that its own tool would install, or says why that cannot be had."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from harness.common.errors import NotRun
from harness.common.packages import canonical
from harness.common.redaction import redact
from harness.stacks.conda import channels
from harness.stacks.files.contents import Contents, applies
from harness.stacks.files.reading import NEAREST, StackFile
from harness.stacks.installing.build import Locked
from harness.stacks.installing.checkouts import lock_with_checkouts
from harness.stacks.installing.conda_locks import as_locked, with_wheels
from harness.stacks.installing.nearest import nearest
from harness.stacks.installing.source_packages import NO_SLOW_BUILDS
from harness.stacks.pastes.pasted import Pasted
from harness.stacks.resolving.index import in_index
from harness.stacks.resolving.lock import Lock, Rules, remembered
from harness.stacks.resolving.pythons import pythons_for
from harness.stacks.resolving.tools import with_test_tools
from harness.stacks.spec import Spec, names_of, requirement_name
from harness.stacks.uv.command import BuildFailed, Unreachable

Say = Callable[[str], None]
_ABOUT_PYTHON = re.compile(r"Python (ABI|implementation|version|3\.\d+ is not)|usable wheels|Wheels are required")
_OVERRIDDEN = "its versions do not meet each other's requirements, which are overridden here"


def lock_file(file: StackFile, say: Say, *, python: str | None = None, as_it_was: bool = False) -> Locked:
    """Resolve the file, with the tools that the cases need.

    ``as_it_was`` is for an environment that existed. It gets no tools, and its pins win over what packages declare.
    """
    say("resolving")
    try:
        if file.contents.is_conda:
            found = _on_channels(file, say)
        else:
            found = _from_indexes(file, say, python, as_it_was)
    except NotRun as obstacle:
        if not file.accepts_nearest:
            advice = f"To accept the nearest stack that installs, name it {NEAREST}{file.name.split(' + ')[0]}"
            raise type(obstacle)(f"{str(obstacle).rstrip('.')}. {advice}") from None
        return nearest(as_pasted(file), say, python=python, tools=not as_it_was, may_build=lambda _: True)
    lock = dataclasses.replace(found.lock, variables=tuple(file.contents.variables.items()))
    if not as_it_was:
        lock = with_test_tools(found.python, lock)
    return dataclasses.replace(found, lock=lock)


def _parsed(texts: Sequence[str]) -> Iterator[Requirement]:
    for text in texts:
        with contextlib.suppress(InvalidRequirement):  # a path or a URL
            yield Requirement(text)


def _ranges(contents: Contents) -> dict[str, SpecifierSet]:
    """Give the range of each package that it names, whatever the Python."""
    ranges: dict[str, SpecifierSet] = {}
    for requirement in _parsed([*contents.requirements, *contents.from_indexes]):
        if not requirement.marker:
            name = canonical(requirement.name)
            ranges[name] = ranges.get(name, SpecifierSet()) & requirement.specifier
    return ranges


def _from_indexes(file: StackFile, say: Say, python: str | None, as_it_was: bool) -> Locked:
    obstacles = []
    for series in [python] if python else pythons_for(file.contents.pythons, _ranges(file.contents)):
        try:
            return _on_python(file, series, say, as_it_was)
        except NotRun as obstacle:
            obstacles.append(obstacle)
            if isinstance(obstacle, (Unreachable, BuildFailed)) or not _ABOUT_PYTHON.search(str(obstacle)):
                break
    raise obstacles[0]


def _on_python(file: StackFile, python: str, say: Say, as_it_was: bool) -> Locked:
    contents = file.contents
    spec = Spec(file.name, python, packages=_requirements(file, python), overrides=tuple(contents.overrides))
    spec = _with_own_builds(spec, contents)
    rules = Rules(
        (),
        (*NO_SLOW_BUILDS, *_options(file)),
        constraints=tuple(contents.constraints),
        sources=tuple(contents.sources),
        adds_caps=False,
    )
    try:
        return lock_with_checkouts(spec, rules, say)
    except NotRun as obstacle:
        if not as_it_was or isinstance(obstacle, (Unreachable, BuildFailed)):
            raise
    pins = [text for text in spec.packages if "==" in text]
    if spec.torch:
        pins.append(f"torch=={spec.torch}")
    found = lock_with_checkouts(dataclasses.replace(spec, overrides=(*spec.overrides, *pins)), rules, say)
    return dataclasses.replace(found, differences=(_OVERRIDDEN,))


def _options(file: StackFile) -> list[str]:
    options = list(file.contents.options)
    if file.contents.is_lock and not file.packages:
        options.append("--no-deps")
    return list(dict.fromkeys(options))


def _requirements(file: StackFile, python: str) -> tuple[str, ...]:
    """List what pip is asked for on this Python. An addition replaces whatever the file says of its package."""
    replaced = set(names_of(file.packages))

    def is_wanted(text: str) -> bool:
        return requirement_name(text) not in replaced and all(applies(found, python) for found in _parsed([text]))

    found = list(filter(is_wanted, file.contents.requirements))
    for text, index in file.contents.from_indexes.items():
        if is_wanted(text):
            found.append(_from_index(Requirement(text), index, python))
    return (*dict.fromkeys(found), *file.packages)


def _from_index(requirement: Requirement, index: str, python: str) -> str:
    """Name the very file, so that no other index can supply a package of that name."""
    files = [file for file in in_index(index, requirement.name) if file.suits(python)]
    allowed = set(requirement.specifier.filter(file.version for file in files))
    if not (fitting := [file for file in files if file.version in allowed]):
        wanted = f"{requirement.name}{requirement.specifier}"
        raise NotRun(redact(f"could not install: {index} has no {wanted} for Python version {python}"))
    requirement.url = max(fitting, key=lambda file: (file.version, bool(file.tags))).url
    requirement.specifier, requirement.marker = SpecifierSet(), None
    return str(requirement)


def _with_own_builds(spec: Spec, contents: Contents) -> Spec:
    """Look for a build such as torch 2.1.0+cu118 on its makers' own pages, since a freeze does not name them."""
    for text in spec.packages:
        if (build := re.fullmatch(r"(torch|k2)==([\w.]+\+[\w.]+)", text)) and not contents.sources:
            others = tuple(other for other in spec.packages if other != text)
            spec = dataclasses.replace(spec, packages=others, **{build[1]: build[2]})  # type: ignore[arg-type]
    return spec


def _on_channels(file: StackFile, say: Say) -> Locked:
    contents = file.contents
    spec = Spec(file.name, packages=(*contents.requirements, *file.packages), overrides=tuple(contents.overrides))
    lock = remembered(spec, Rules((), (repr(contents),), adds_caps=False), lambda: _solve(file, spec, say))
    asked = [pin.name for pin in lock.conda_pins if pin.package in map(channels.package_of, contents.conda_specs)]
    return as_locked(dataclasses.replace(spec, packages=(*spec.packages, *asked)), lock)


def _solve(file: StackFile, spec: Spec, say: Say) -> Lock:
    contents = file.contents
    if contents.conda_files:
        places = [channels.channel_of(url) for url in contents.conda_files]
        pins = channels.find_files(contents.conda_files)
    else:
        places = channels.with_those_of(contents.conda_specs, contents.channels)
        cuda = contents.variables.get("CONDA_OVERRIDE_CUDA")
        pins = channels.solve(places, contents.conda_specs, cuda=cuda, as_pixi=contents.is_for_pixi)
    base = as_locked(spec, Lock(tuple(pins), channels=tuple(dict.fromkeys(places))))
    requirements, options = _requirements(file, base.python.series), _options(file)
    if not (contents.is_for_pixi or contents.is_lock):  # conda installs them with pip install -U
        options += [f"--upgrade-package={name}" for name in names_of(requirements)]
    rules = Rules((), tuple(options), constraints=tuple(contents.constraints), sources=tuple(contents.sources))
    return with_wheels(base, requirements, say, rules).lock


def as_pasted(file: StackFile) -> Pasted:
    """Keep only the file's names and versions, as of a paste."""
    contents = file.contents
    pythons = [f"python {allowed}" for allowed in contents.pythons]
    conda_specs = [*contents.conda_specs, *map(channels.spec_of_file, contents.conda_files)]
    python = next(iter(pythons_for(contents.pythons, _ranges(contents))))
    wanted, left_out = [], {}
    for text in (*contents.requirements, *contents.from_indexes):
        requirement = next(_parsed([text]), None)
        if not requirement or requirement.url:
            left_out[requirement_name(text) or redact(text)] = "from a URL, a path or a repository"
        elif applies(requirement, python):
            wanted.append(requirement)
    named = {canonical(requirement.name) for requirement in wanted}
    wanted += [limit for limit in _parsed(contents.constraints) if canonical(limit.name) in named and not limit.url]
    pasted = Pasted.of_requirements(file.name, wanted, conda_specs and [*conda_specs, *pythons])
    return dataclasses.replace(pasted, packages=file.packages, pythons=tuple(contents.pythons), left_out=left_out)
