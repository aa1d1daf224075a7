"""Works out which conda packages must move together, since a build links to exact releases of others."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping

from harness.stacks.conda.records import record_of
from harness.stacks.resolving.lock import CondaPin, Pin

_PYTHON = {"python", "python_abi"}


def moving_with(
    before: Mapping[str, Pin], after: Mapping[str, Pin], taken: Collection[str], *, callers: bool = False
) -> set[str]:
    """Add what must also come from ``after``: what the taken packages need, and what is built for another Python.

    With ``callers``, so must every package that forbids a taken one. Without, a library can be told from its callers.
    """
    names = {pin.package: name for side in (before, after) for name, pin in side.items() if isinstance(pin, CondaPin)}
    moved = set(taken)
    while True:
        mixture = {name: pin for name, pin in before.items() if name not in moved}
        mixture |= {name: pin for name, pin in after.items() if name in moved}
        more = set()
        for name, package in _unmet(mixture):
            if name in moved and names.get(package) in after:
                more.add(names[package])
            elif names.get(package) in moved and (callers or package in _PYTHON):
                more.add(name)
        if more <= moved:
            return moved
        moved |= more


def has_unmet(pins: Mapping[str, Pin]) -> bool:
    """Tell whether a conda package lacks something that it declares."""
    return any(_unmet(pins))


def _unmet(pins: Mapping[str, Pin]) -> Iterator[tuple[str, str]]:
    """Yield the name of each pin that lacks something, with the conda package that it lacks."""
    packages = {pin.package: pin for pin in pins.values() if isinstance(pin, CondaPin)}
    for pin in packages.values():
        for text in pin.depends:
            package = text.split()[0].partition("[")[0]
            is_of_the_machine = package.startswith("__")
            if not (is_of_the_machine or (package in packages and _meets(packages[package], text))):
                yield pin.name, package


@functools.cache
def _meets(pin: CondaPin, spec: str) -> bool:
    from rattler import MatchSpec

    return MatchSpec(spec).matches(record_of(pin))
