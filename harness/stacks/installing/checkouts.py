"""Builds a spec's checkouts into wheels, which have names and can be compiled against its torch."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness.common._toml import tomllib
from harness.common.errors import NotRun
from harness.stacks.cache import cached, digest
from harness.stacks.installing.build import Locked, build
from harness.stacks.installing.conda_locks import lock_on_channel
from harness.stacks.resolving.content import content_hash
from harness.stacks.resolving.lock import BuiltPin, CondaPin, Pin, Rules, resolve
from harness.stacks.resolving.pythons import find_python
from harness.stacks.spec import Spec, requirement_name
from harness.stacks.uv.build_log import BuildProgress
from harness.stacks.uv.command import new_log, source_options, uv

_IMPORTS_TORCH = re.compile(rb"^\s*(import [\w, ]*\btorch|from torch)\b", re.M)


def lock_spec(spec: Spec, rules: Rules, say: Callable[[str], None]) -> Locked:
    """Resolve a spec as it is, on its channels if it names any."""
    if spec.channel:
        return lock_on_channel(spec, rules, say)
    python = find_python(spec.python)
    return Locked(spec, python, resolve(spec, python, rules))


def lock_with_checkouts(spec: Spec, rules: Rules, say: Callable[[str], None]) -> Locked:
    """Build each checkout, and then resolve. A checkout's wheel replaces whatever the spec said of its package."""
    checkouts = [text for text in spec.packages if text.startswith("/") and Path(text).is_dir()]
    rest = dataclasses.replace(spec, packages=tuple(text for text in spec.packages if text not in checkouts))
    revisions = {}
    for checkout in map(Path, checkouts):
        revision = _revision(checkout)  # before the build, which may change files
        wheel = str(_wheel(checkout, rest, rules, say))
        rest, revisions[requirement_name(wheel)] = rest.with_requirements([wheel]), revision

    def marked(pin: Pin) -> Pin:
        if pin.name in revisions and not isinstance(pin, CondaPin):
            return BuiltPin(**vars(pin), revision=revisions[pin.name])
        return pin

    found = lock_spec(dataclasses.replace(rest, name=spec.name), rules, say)
    return dataclasses.replace(found, lock=dataclasses.replace(found.lock, pins=tuple(map(marked, found.lock.pins))))


def _revision(checkout: Path) -> str | None:
    if (checkout / ".git").exists():
        command = ["git", "describe", "--always", "--exclude=*", "--abbrev=10", "--dirty= with local changes"]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            found = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True)
            return f"commit {found.stdout.strip()}"
    return None


def _wheel(checkout: Path, stack: Spec, rules: Rules, say: Callable[[str], None]) -> Path:
    needs = _build_requirements(checkout)
    named = {requirement_name(text) for text in stack.packages}
    if stack.torch:
        named.add("torch")
    if "torch" in named and _builds_against_torch(checkout, needs):
        # An isolated build would find no torch, or the newest one.
        tools = [text for text in needs if requirement_name(text) not in {*named, "numpy"}]
        builder = dataclasses.replace(stack, k2=None, packages=(*stack.packages, *tools))
        ready = build(lock_spec(builder, rules, say), say)
        options = [f"--python={ready.python}", "--no-build-isolation"]
    elif stack.channel:
        options = [f"--python={build(lock_spec(stack, rules, say), say).python}"]
    else:
        options = find_python(stack.python).uv_options

    def make(folder: Path) -> None:
        log = new_log(f"{checkout.name}-{digest(checkout, options)}")
        say(f"building {checkout.name}; its log is {log}")
        arguments = ["--wheel", checkout, "--out-dir", folder, *options, *source_options(stack.find_links)]
        uv("build", *arguments, log=log, watch=BuildProgress(checkout.name, say).update)

    return next(cached("wheels", digest(content_hash(checkout), options), make).glob("*.whl"))


def _build_requirements(checkout: Path) -> list[str]:
    path = checkout / "pyproject.toml"
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        return list(map(str, table.get("build-system", {}).get("requires", ["setuptools", "wheel"])))
    except (AttributeError, TypeError, ValueError) as error:
        raise NotRun(f"could not install: {path}: {error}") from None


def _builds_against_torch(checkout: Path, needs: list[str]) -> bool:
    """Tell whether the build needs torch. k2 declares nothing, but imports torch beside its setup.py."""
    if "torch" in map(requirement_name, needs):
        return True
    if not (checkout / "setup.py").exists():
        return False
    return any(_IMPORTS_TORCH.search(script.read_bytes()) for script in checkout.glob("*.py"))
