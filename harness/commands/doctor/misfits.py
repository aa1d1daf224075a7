"""Finds parts that were built for one version of something and run with another. The rules are ``built_for.toml``."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from harness.common._toml import tomllib
from harness.common.packages import numbers
from harness.common.system.cuda import cuda_of_driver, cuda_of_tag, from_release, has_code_for, why_not_on
from harness.stacks.pastes.claims import NOT_PACKAGES

Versions = Mapping[str, str]
DRIVER, GPU = "driver-cuda", "capability"
_ANY, _CPU, _OR_LATER = "*", "cpu", " or later"


@dataclass(frozen=True)
class Misfit:
    package: str
    against: str
    """The name of what it runs with."""
    sentence: str
    requirement: str | None = None
    """The releases of the package that would fit."""


@dataclass(frozen=True)
class Rule:
    package: str
    """``*`` is any package that has no rule of its own against the same thing."""
    runs_with: tuple[str, ...]
    """The names under which an environment may give the version that is there. The first one found counts."""
    built_for: tuple[str, ...] = ()
    """The names under which an environment may give the version that the package was built for."""
    releases: dict[str, str] = field(default_factory=dict)
    """In place of ``built_for``: from each release of the package on, the version that it is for."""
    fit: Literal["same", "same-major", "at-least", "at-least-major", "uses-gpu"] = "same"
    """Two numbers of each version are compared, or as many as both give."""
    says: str = "{package} {version} is for {part} {built}, and this is {used}."
    part: str = "torch"
    needs: str = ""
    """The rule applies only if this package is installed."""
    only_with_error: bool = False

    def misfit(self, package: str, versions: Versions) -> Misfit | None:
        built, used = self._built(package, versions), _first(self.runs_with, versions)
        if not built or not used or (self.needs and self.needs not in versions) or self._fits(built, used):
            return None
        words = {"package": package, "version": versions.get(package), "part": self.part}
        shown = "a CPU build of torch" if used == _CPU else used
        sentence = self.says.format(**words, built=built, major=built.partition(".")[0], used=shown)
        if not (fitting := self._releases_for(used)):
            return Misfit(package, self.runs_with[0], sentence)
        sentence += f" For that {self.part}, take {package}{fitting}."
        return Misfit(package, self.runs_with[0], sentence, package + fitting)

    def _built(self, package: str, versions: Versions) -> str | None:
        if not self.releases:
            return _first(tuple(name.format(package=package) for name in self.built_for), versions)
        version = versions.get(package, "")
        # A pre-release was built from source, as in NVIDIA's images, for whichever torch was there.
        if not re.fullmatch(r"\d+(\.\d+)+(\.post\d+)?(\+.*)?", version):
            return None
        return from_release(self.releases, version)

    def _fits(self, built: str, used: str) -> bool:
        if self.fit == "uses-gpu":
            return built != _CPU or used == _CPU
        if _CPU in (built, used):
            return built == _CPU or bool(self.releases)
        most = 1 if self.fit.endswith("major") else 2
        length = min(len(numbers(built)), len(numbers(used)), most)
        wanted, found = numbers(built)[:length], numbers(used)[:length]
        if self.fit.startswith("at-least") or built.endswith(_OR_LATER):
            return found >= wanted
        return found == wanted

    def _releases_for(self, used: str) -> str | None:
        firsts = list(self.releases)
        for first, following in zip(firsts, [*firsts[1:], None], strict=False):
            if self._fits(self.releases[first], used):
                if not following:
                    return f">={first}"
                return f">={first},<{following}"
        return None


@functools.cache
def rules() -> list[Rule]:
    records = tomllib.loads(Path(__file__).with_name("built_for.toml").read_text("utf-8"))["rule"]
    return msgspec.convert(records, list[Rule])


def misfits(versions: Versions, at_fault: str | None = None) -> list[Misfit]:
    """List what does not fit. ``at_fault`` is the package that an error is about."""
    hardware = list(_hardware(versions))
    facts = {**dict(_builds(versions)), **versions}
    if "driver" in versions and (newest := cuda_of_driver(versions["driver"])):
        facts.setdefault(DRIVER, newest)
    found = [
        rule.misfit(package, facts)
        for rule in rules()
        for package in _subjects(rule, versions)
        if package == at_fault or not rule.only_with_error
    ]
    said = {(misfit.package, misfit.against) for misfit in hardware}
    return [*(misfit for misfit in found if misfit and (misfit.package, misfit.against) not in said), *hardware]


def history_of(package: str, part: str) -> str | None:
    """Say which releases of a package are for which version of a part, such as cuDNN."""
    for rule in rules():
        if (rule.package, rule.part) == (package, part) and rule.releases:
            steps = ", and ".join(f"for {part} {built} from {first}" for first, built in rule.releases.items())
            return f"{package} is {steps}."
    return None


def _subjects(rule: Rule, versions: Versions) -> list[str]:
    if rule.package != _ANY:
        return [rule.package]
    own = {other.package for other in rules() if other.runs_with == rule.runs_with and other.built_for}
    return [name for name in versions if name not in {*NOT_PACKAGES, *own, "torch"}]


def _first(names: tuple[str, ...], versions: Versions) -> str | None:
    return next((versions[name] for name in names if name in versions), None)


def _builds(versions: Versions) -> Iterator[tuple[str, str]]:
    """Read the torch and the CUDA that each local version names."""
    for package, version in versions.items():
        local = version.partition("+")[2]
        if torch := re.search(r"torch(\d)\.(\d+)|pt(\d)(\d\d?)(?!\d)", local):
            yield f"{package}-torch", ".".join(filter(None, torch.groups()))
        if cuda := re.search(r"cuda(\d+\.\d)|(cu\d{3})|cu(1[1-9])(?!\d)", local):
            yield f"{package}-cuda", cuda[1] or cuda[3] or str(cuda_of_tag(cuda[2]))


def _hardware(versions: Versions) -> Iterator[Misfit]:
    cuda, capability, driver = (versions.get(name) for name in ("cuda", GPU, "driver"))
    if not cuda or not (capability or driver or DRIVER in versions):
        return
    if why := why_not_on(cuda, None, driver):
        yield Misfit("torch", DRIVER, f"torch cannot use the GPU: {why}.")
    # The list of what was built says more than CUDA's own range.
    elif "architectures" not in versions and (why := why_not_on(cuda, capability, None)):
        yield Misfit("torch", GPU, f"torch cannot use the GPU: {why}.")
    for package, key in (("torch", "architectures"), ("k2", "k2-architectures")):
        if capability and key in versions and not has_code_for(versions[key].split(), numbers(capability)):
            sentence = f"{package} has no code for compute capability {capability}, only for {versions[key]}."
            yield Misfit(package, GPU, sentence)
