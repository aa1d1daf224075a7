"""Adds what the cases need to an environment that has been resolved without them."""

from __future__ import annotations

import dataclasses

from harness.stacks.resolving.lock import TEST_TOOLS, Lock, Rules, missing_caps, resolve
from harness.stacks.resolving.pythons import Python
from harness.stacks.spec import Spec, requirement_name


def with_test_tools(python: Python, lock: Lock) -> Lock:
    """Add the newest NumPy, pytest and Hypothesis that suit the lock, where it lacks them. Nothing in it changes."""
    pins = {pin.name: pin for pin in lock.pins}
    if not (wanted := [tool for tool in TEST_TOOLS if tool not in pins]):
        return lock
    caps = [cap for cap in missing_caps(lock) if requirement_name(cap) in wanted]
    spec = Spec("tools", python.series, packages=(*wanted, *caps))
    rules = Rules((), ("--only-binary=:all:",), prefer=lock.pins)
    tools = resolve(spec, python, rules)
    if moved := [pins[pin.name] for pin in tools.pins if pin.name in pins and pin.version != pins[pin.name].version]:
        held = tuple(f"{pin.name}<={pin.version}" for pin in moved if pin.version)
        tools = resolve(dataclasses.replace(spec, packages=(*spec.packages, *held)), python, rules)
    added = lock.with_pins(pin for pin in tools.pins if pin.name not in pins)
    return dataclasses.replace(added, added=(*lock.added, *caps))
