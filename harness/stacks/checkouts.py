"""Builds a spec's checkouts into wheels, which have names and can be compiled against its torch."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from harness.common._toml import tomllib
from harness.common.errors import NotRun
from harness.stacks.build import Locked, build
from harness.stacks.cache import cached, digest
from harness.stacks.content import content_hash
from harness.stacks.lock import Rules, resolve
from harness.stacks.pythons import Python
from harness.stacks.spec import Spec, requirement_name
from harness.stacks.uv import source_options, uv

_IMPORTS_TORCH = re.compile(rb"^\s*(import [\w, ]*\btorch|from torch)\b", re.M)


def with_wheels(spec: Spec, python: Python, rules: Rules, say: Callable[[str], None]) -> Spec:
    """Build each checkout. Its wheel replaces whatever the spec said of its package."""
    checkouts = [text for text in spec.packages if text.startswith("/") and Path(text).is_dir()]
    rest = dataclasses.replace(spec, packages=tuple(text for text in spec.packages if text not in checkouts))
    for checkout in checkouts:
        rest = rest.with_requirements([str(_wheel(Path(checkout), rest, python, rules, say))])
    return dataclasses.replace(rest, name=spec.name)


def _wheel(checkout: Path, stack: Spec, python: Python, rules: Rules, say: Callable[[str], None]) -> Path:
    options = [f"--python={python.path}"]
    needs = _build_requirements(checkout)
    named = {requirement_name(text) for text in stack.packages}
    if stack.torch:
        named.add("torch")
    if "torch" in named and _builds_against_torch(checkout, needs):
        # An isolated build would find no torch, or the newest one.
        tools = [text for text in needs if requirement_name(text) not in {*named, "numpy"}]
        builder = dataclasses.replace(stack, k2=None, packages=(*stack.packages, *tools))
        ready = build(Locked(builder, python, resolve(builder, python, rules)), say)
        options = [f"--python={ready.python}", "--no-build-isolation"]

    def make(folder: Path) -> None:
        say(f"building {checkout.name}")
        uv("build", "--wheel", checkout, "--out-dir", folder, *options, *source_options(stack.find_links))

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
    scripts = checkout.glob("*.py") if (checkout / "setup.py").exists() else ()
    return "torch" in map(requirement_name, needs) or any(_IMPORTS_TORCH.search(one.read_bytes()) for one in scripts)
