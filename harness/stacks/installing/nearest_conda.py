"""Finds the conda packages that are nearest to a pasted list, on the user's own channels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from harness.common.errors import NotRun
from harness.common.packages import distribution_name, matters
from harness.stacks.conda import channels
from harness.stacks.conda.records import record_of
from harness.stacks.conda.settings import CondaSettings
from harness.stacks.installing.build import Locked
from harness.stacks.installing.conda_locks import as_locked
from harness.stacks.resolving.lock import CondaPin, Lock
from harness.stacks.spec import Spec


def nearest_on_channels(name: str, specs: Sequence[str], named_channels: Sequence[str]) -> Locked:
    """Keep each package's build, or else its version, or else its name. A channel that a paste names is not used."""
    places = channels.with_those_of((), CondaSettings.load().channels)
    specs = [spec.rpartition("::")[2] for spec in specs]
    offered = channels.records_of(places, {channels.package_of(spec) for spec in specs})
    available = {}
    for spec in specs:
        for looser in _loosened(spec):
            if any(map(channels.parsed_spec(looser).matches, offered)):
                available[spec] = looser
                break
    pins = _solve_loosening(places, list(available.values()))
    differences = list(_differences(specs, pins))
    if unused := [channel for channel in named_channels if channel not in places]:
        advice = "add one to your .condarc or to CONDA_CHANNELS to agree to it"
        differences.append(f"channels that it names and you do not use: {', '.join(unused)}; {advice}")
    found = as_locked(Spec(name), Lock(tuple(pins), channels=tuple(places)))
    return Locked(found.spec, found.python, found.lock, tuple(differences))


def _loosened(spec: str) -> list[str]:
    parsed = channels.parsed_spec(spec)
    package, version = channels.package_of(spec), str(parsed.version or "*")
    series = ".".join(version.removeprefix("==").split(".")[:2])
    choices = [spec, f"{package} {version}"]
    if version.startswith("=="):
        choices.append(f"{package} {series}.*")
    if package == "pytorch" and "cpu" in (parsed.build or ""):
        return [spec, *(f"{choice} *cpu*" for choice in choices[1:]), f"{package} * *cpu*"]
    return [*choices, package]


def _solve_loosening(places: Sequence[str], specs: list[str]) -> list[CondaPin]:
    """Solve for them all, or else hold fewer and fewer of them, the most important longest."""
    by_package = {channels.package_of(spec): spec for spec in specs}
    important = [package for package in by_package if package == "python" or matters(distribution_name(package))]
    versions = [_loosened(by_package[package])[1] for package in important]
    core = [spec for spec in versions if channels.package_of(spec) in ("python", "pytorch")]
    for attempt in (specs, [*versions, *by_package], [*core, *by_package], versions):
        with contextlib.suppress(NotRun):
            return channels.solve(places, attempt)
    return channels.solve(places, [*core, *important])


def _differences(specs: Sequence[str], pins: Sequence[CondaPin]) -> Iterator[str]:
    here = {pin.package: pin for pin in pins}
    other_builds, absent = [], []
    for spec in specs:
        package = channels.package_of(spec)
        if package not in here:
            absent.append(package)
        elif not channels.parsed_spec(_loosened(spec)[1].removesuffix(" *cpu*")).matches(record_of(here[package])):
            stated = str(channels.parsed_spec(spec).version).removeprefix("==")
            yield f"{package}: {stated} in the original; {here[package].version} here"
        elif not channels.parsed_spec(spec).matches(record_of(here[package])):
            other_builds.append(package)
    if other_builds:
        yield f"another build of the same version: {', '.join(other_builds)}"
    if absent:
        yield f"left out, as your channels cannot supply them: {', '.join(absent)}"
