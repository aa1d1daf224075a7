"""Resolves a conda stack to its lock: the channels' packages, and then wheels on top of them."""

from __future__ import annotations

import dataclasses
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from harness.common.errors import NotRun
from harness.common.packages import conda_name, numbers
from harness.common.system.hardware import this_machine
from harness.stacks.cache import release
from harness.stacks.conda import channels
from harness.stacks.conda.settings import CondaSettings
from harness.stacks.installing.build import Locked, build
from harness.stacks.resolving.k2_wheels import k2_requirement
from harness.stacks.resolving.lock import (
    CondaPin,
    Lock,
    Rules,
    remembered,
    resolve_afresh,
    resolver_options,
    undeclared,
)
from harness.stacks.resolving.pythons import Python, nearest_first, python_series
from harness.stacks.resolving.torch_builds import default_cuda
from harness.stacks.spec import NIGHTLY, Spec, pin, requirement_name
from harness.stacks.uv.command import Unreachable, planned_installs, requirements_file

Say = Callable[[str], None]


def lock_on_channel(spec: Spec, rules: Rules, say: Say) -> Locked:
    """Take each of the spec's packages from its channels if they have that name, and otherwise from the index."""
    return as_locked(spec, remembered(spec, rules, lambda: _resolve(spec, rules, say)))


def as_locked(spec: Spec, lock: Lock) -> Locked:
    """Give a conda lock its Python, which is one of its packages."""
    version = next((pin.version for pin in lock.conda_pins if pin.package == "python"), None)
    if not version or numbers(version) < (3, 7):
        raise NotRun(f"a stack needs Python 3.7 or newer, and this environment has {version or 'none'}")
    return Locked(spec, Python(None, version), lock)


def _resolve(spec: Spec, rules: Rules, say: Say) -> Lock:
    if spec.torch == NIGHTLY:
        raise NotRun("a nightly torch comes from PyTorch's index, and not from a channel")
    places = tuple(dict.fromkeys([*spec.channels, *CondaSettings.load().channels]))
    named = [pin(key, version) for key in ("torch", "numba") if (version := getattr(spec, key))]
    wanted = [*named, *spec.packages, *rules.tools, *undeclared(spec, rules)]
    names = {text: conda_name(str(requirement_name(text))) for text in wanted if _is_plain(text)}
    offered = {record.name.normalized for record in channels.records_of(places, {*names.values()})}
    for_index = [text for text in wanted if names.get(text) not in offered]
    if absent := [text for text in named if text in for_index]:
        raise NotRun(f"could not install: {spec.channel} has no {absent[0]}")
    cuda = spec.cuda
    if not (cuda or rules.for_gpu or this_machine().gpus):
        cuda = "cpu"
    specs = [conda_spec(text, cuda) for text in wanted if text not in for_index]
    if rules.for_gpu and not cuda:
        cuda = default_cuda(spec.torch or "latest")
    base = as_locked(spec, Lock(tuple(_solve(places, specs, spec, rules, cuda)), channels=places))
    if k2 := k2_requirement(spec, base.python.series):
        for_index.append(k2)
    # A wheel must not replace what was asked of the channel. conda's torch 2.4.1 calls itself 2.4.1.post106.
    asked = {names[text] for text in wanted if text in names and text not in rules.tools}
    held = [found for found in base.lock.conda_pins if found.package in asked]
    constraints = [f"{found.name}=={'.'.join(map(str, numbers(str(found.version))))}.*" for found in held]
    return with_wheels(base, for_index, say, dataclasses.replace(rules, constraints=tuple(constraints))).lock


def _is_plain(text: str) -> bool:
    """Tell a name and a range from a path, a URL, or a requirement with extras or markers, which only pip has."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.-]*\s*([<>=!~][\w.*<>=!~, ]*)?", text))


def conda_spec(text: str, cuda: str | None = None) -> str:
    """Write a plain requirement as conda does. ``cuda`` chooses among the builds of torch."""
    requirement = Requirement(text)
    name = conda_name(requirement.name)
    ranges = [str(part).removeprefix("==") if "*" in str(part) else str(part) for part in requirement.specifier]
    words = [name, ",".join(sorted(ranges)) or "*"]
    if name == "pytorch" and cuda == "cpu":
        words.append("*cpu*")
    elif name == "pytorch" and cuda:
        words.append("*cuda{}*{}_*".format(*numbers(cuda)))  # conda-forge writes cuda118, and PyTorch cuda11.8
    return " ".join(words)


def _solve(places: Sequence[str], specs: list[str], spec: Spec, rules: Rules, cuda: str | None) -> list[CondaPin]:
    """Solve on the spec's Python, or else on the nearest to ours for which there are builds."""
    pythons = nearest_first(python_series())
    if spec.python:
        pythons = [spec.python]
    prefer = [locked for locked in rules.prefer if isinstance(locked, CondaPin)]
    driver = None if cuda == "cpu" else cuda
    obstacles = []
    for python in pythons:
        try:
            wanted = [f"python {python}.*", *specs]
            return channels.solve(places, wanted, prefer=prefer, as_of=spec.as_of, cuda=driver)
        except Unreachable:
            raise
        except NotRun as obstacle:
            obstacles.append(obstacle)
    raise obstacles[0]


def with_wheels(base: Locked, requirements: Sequence[str], say: Say, rules: Rules) -> Locked:
    """Add what pip would install into the conda environment.

    Only the installed environment can tell which distributions conda's packages provide, so it is built first.
    """
    if not requirements:
        return base
    python = build(base, say, "bases").python
    spec = dataclasses.replace(base.spec, torch=None, cuda=None, numba=None, k2=None, channel=None)
    try:
        with tempfile.TemporaryDirectory(prefix="harness-") as folder:
            wanted = requirements_file(Path(folder), requirements)
            added = planned_installs(f"--python={python}", "-r", wanted, *resolver_options(spec, rules, Path(folder)))
        if not added:
            return base
        spec = dataclasses.replace(spec, packages=tuple(added), overrides=(), as_of=None)
        exactly = Rules((), ("--no-deps",), sources=rules.sources)
        wheels = resolve_afresh(spec, Python(python, base.python.version), exactly)
    finally:
        release(python.parent.parent)
    return dataclasses.replace(base, lock=dataclasses.replace(base.lock.with_pins(wheels.pins), sources=rules.sources))
