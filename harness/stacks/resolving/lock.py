"""Resolves a spec to its lock: every package at one version. A lock identifies a stack."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from packaging.requirements import Requirement
from packaging.version import Version

from harness.common._toml import tomllib
from harness.common.errors import NotRun
from harness.common.files import replace_file
from harness.common.packages import BENEATH, numbers
from harness.common.redaction import has_secret
from harness.common.system.hardware import this_machine
from harness.stacks.cache import cache_folder, digest
from harness.stacks.resolving.content import content_hash
from harness.stacks.resolving.index import has_wheel
from harness.stacks.resolving.k2_wheels import correct_wheel, k2_requirement
from harness.stacks.resolving.pythons import Python
from harness.stacks.resolving.torch_builds import TorchSource, backend_options, cuda_of, torch_sources
from harness.stacks.spec import LATEST, NIGHTLY, Spec, pin, requirement_name
from harness.stacks.uv.command import OFFLINE, Unreachable, requirements_file, source_options, uv
from harness.stacks.uv.pip_settings import local_path

_SECONDS_TO_RESOLVE = 60
TEST_TOOLS = ("numpy", "pytest", "hypothesis")
ANY_NUMPY = "numpy>=1.14"
"""What the harness adds to a pasted stack for its own use. It is no choice of the user's."""
# What old releases need and their metadata does not say: before this release, this requirement.
_UNDECLARED = [
    ("torch", "2.3", "numpy<2"),
    ("torch", "1.11", "setuptools<70"),
    ("numba", "0.55", "numpy<1.24"),
    ("numba", "0.57", "setuptools<70"),
]


@dataclass(frozen=True)
class Pin:
    name: str
    version: str | None
    url: str | None = None
    """Set only for a package that does not come from an index by name and version."""
    content: str | None = None
    """A hash of an archive or a checkout, or a commit: these change under one version."""
    size: int | None = dataclasses.field(default=None, compare=False)
    """Bytes to download, where the index says."""
    is_source: bool = dataclasses.field(default=False, compare=False, repr=False)
    """The index has no wheel of it for this Python."""

    def __str__(self) -> str:
        text = self.name
        if self.version:
            text += f"=={self.version}"
        if self.content:
            text += f" ({self.content[:12]})"
        return text

    @property
    def requirement(self) -> str:
        if self.url:
            return f"{self.name} @ {self.url}"
        return f"{self.name}=={self.version}"


@dataclass(frozen=True)
class BuiltPin(Pin):
    """A wheel that we built from a checkout. No index has it, and the results must say so."""

    revision: str | None = None

    def __str__(self) -> str:
        where = f" at {self.revision}" if self.revision else ""
        return f"{self.name}=={self.version} (built from source{where}, {str(self.content)[:12]})"


@dataclass(frozen=True)
class CondaPin(Pin):
    """One build of a conda package. Its ``name`` is its distribution's, such as torch, and ``package`` is conda's."""

    package: str = ""
    build: str = ""
    depends: tuple[str, ...] = dataclasses.field(default=(), compare=False, repr=False)
    is_noarch_python: bool = dataclasses.field(default=False, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.package}={self.version}={self.build}"

    @property
    def requirement(self) -> str:
        """The same release, as the index would have it."""
        return f"{self.name}=={self.version}"

    @property
    def cuda(self) -> str:
        """The CUDA that the build is named after, as in ``cuda118`` and ``cuda11.8``, or else ``cpu``."""
        if found := re.search(r"cuda(\d+)\.?(\d)(?![\d.])", self.build):
            return f"{found[1]}.{found[2]}"
        return "cpu"


@dataclass(frozen=True)
class Lock:
    pins: tuple[Pin, ...]
    torch_backend: str | None = None
    stale: bool = False
    """The index could not be reached, and this is what the spec resolved to last time."""
    channels: tuple[str, ...] = ()
    """Those that its conda packages come from."""
    added: tuple[str, ...] = ()
    """The requirements that we added, because an old release needs them and does not say so."""
    sources: tuple[str, ...] = ()
    """uv's options for the indexes that its file names."""
    variables: tuple[tuple[str, str], ...] = ()
    """Those that its file sets."""

    @property
    def conda_pins(self) -> list[CondaPin]:
        return [pin for pin in self.pins if isinstance(pin, CondaPin)]

    @property
    def wheel_pins(self) -> list[Pin]:
        return [pin for pin in self.pins if not isinstance(pin, CondaPin)]

    def with_pins(self, added: Iterable[Pin]) -> Lock:
        """Add pins. A conda package beneath a wheel of its name stays, since it may be another thing, as tzdata is."""
        new = {pin.name: pin for pin in added}
        kept = []
        for old in self.pins:
            if old.name not in new:
                kept.append(old)
            elif isinstance(old, CondaPin) and not isinstance(new[old.name], CondaPin):
                kept.append(dataclasses.replace(old, name=old.package + BENEATH))
        return dataclasses.replace(self, pins=(*kept, *new.values()))


@dataclass(frozen=True)
class Rules:
    """How to resolve, beyond what the spec asks for."""

    tools: tuple[str, ...] = TEST_TOOLS
    options: tuple[str, ...] = ()
    """Further options of ``uv pip compile``."""
    prefer: tuple[Pin, ...] = ()
    """Versions to keep wherever they can be kept."""
    constraints: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """uv's options for further indexes."""
    adds_caps: bool = True
    """Whether an old release is given what it needs and does not declare."""
    for_gpu: bool = dataclasses.field(default=False, repr=False)
    """Left out of the repr, and so of a saved lock's key: a GPU node must find a lock that was fetched elsewhere."""


_USUAL = Rules()


def resolve(spec: Spec, python: Python, rules: Rules = _USUAL) -> Lock:
    """Resolve the spec, or give its last lock if the index cannot be reached."""
    return remembered(spec, rules, lambda: resolve_afresh(spec, python, rules))


def remembered(spec: Spec, rules: Rules, make: Callable[[], Lock]) -> Lock:
    """Make the spec's lock and save it, or give the saved one if its sources cannot be reached."""
    try:
        if os.environ.get(OFFLINE):
            raise Unreachable(f"{OFFLINE} is set, and this stack has not been fetched")
        lock = dataclasses.replace(make(), added=tuple(undeclared(spec, rules)))
    except Unreachable:
        if earlier := last_lock(spec, rules):
            return earlier
        raise
    with contextlib.suppress(OSError):  # a read-only cache still serves the stacks that it has
        _saved_lock(spec, rules).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(dataclasses.asdict(lock))
        replace_file(_saved_lock(spec, rules), text.encode(), private=has_secret(text))
    return lock


def _saved_lock(spec: Spec, rules: Rules) -> Path:
    python = spec.python or sys.version_info[:2]
    return cache_folder() / "locks" / f"{digest(dataclasses.asdict(spec), python, rules)}.json"


def last_lock(spec: Spec, rules: Rules = _USUAL) -> Lock | None:
    """Return the spec's last lock, with its local files hashed as they are now."""
    with contextlib.suppress(OSError, ValueError):
        path = _saved_lock(spec, rules)
        saved, then = json.loads(path.read_text("utf-8")), path.stat().st_mtime - _SECONDS_TO_RESOLVE
        pins: list[Pin] = []
        for fields in saved.pop("pins"):
            if "build" in fields:
                pins.append(msgspec.convert(fields, CondaPin))
            else:
                pins.append(_rehashed(msgspec.convert(fields, Pin), then))
        return dataclasses.replace(msgspec.convert({**saved, "pins": ()}, Lock), pins=tuple(pins), stale=True)
    return None


def resolve_afresh(spec: Spec, python: Python, rules: Rules) -> Lock:
    named = [k2_requirement(spec, python.series), spec.numba and pin("numba", spec.numba), *spec.packages]
    requirements = [*filter(None, named), *rules.tools, *undeclared(spec, rules)]
    *preferred, last = torch_sources(spec, has_gpu=rules.for_gpu or bool(this_machine().gpus), python=python.series)
    for source in preferred:
        try:
            return _compile(spec, python, source, requirements, rules)
        except NotRun as obstacle:
            if not (isinstance(obstacle, Unreachable) or re.search(r"(?<![\w-])torch", str(obstacle))):
                raise  # another build of torch would not mend it
    return _compile(spec, python, last, requirements, rules)


def undeclared(spec: Spec, rules: Rules) -> list[str]:
    """List what old releases need but do not declare. A user who names that package may want to see the failure."""
    if not rules.adds_caps:
        return []
    named = {requirement_name(text) for text in (*spec.packages, *spec.overrides) if text != ANY_NUMPY}
    return [
        requirement
        for package, fixed, requirement in _UNDECLARED
        if getattr(spec, package) not in (None, LATEST, NIGHTLY)
        and Version(getattr(spec, package)) < Version(fixed)
        and requirement_name(requirement) not in named
    ]


def missing_caps(lock: Lock) -> list[str]:
    """List what the lock's old releases need, do not declare and do not have."""
    versions = {locked.name: locked.version or "" for locked in lock.pins}
    caps = []
    for package, fixed, text in _UNDECLARED:
        cap = Requirement(text)
        is_old = () < numbers(versions.get(package, "")) < numbers(fixed)
        if is_old and not (versions.get(cap.name) and cap.specifier.contains(versions[cap.name], prereleases=True)):
            caps.append(text)
    return list(dict.fromkeys(caps))


def _compile(spec: Spec, python: Python, torch: TorchSource, requirements: list[str], rules: Rules) -> Lock:
    with tempfile.TemporaryDirectory(prefix="harness-") as folder:
        wanted = requirements_file(Path(folder), [*filter(None, [torch.requirement]), *requirements])
        output = Path(folder, "pylock.toml")
        options = resolver_options(spec, rules, Path(folder), torch.backend)
        # uv prefers the versions that its output file already has.
        kept = (
            f'[[packages]]\nname = "{locked.name}"\nversion = "{locked.version}"\n'
            for locked in rules.prefer
            if locked.version and _may_be_a_wheel(locked)
        )
        output.write_text(
            'lock-version = "1.0"\ncreated-by = "harness"\n' + ("".join(kept) or "packages = []"), "utf-8"
        )
        uv("pip", "compile", wanted, "--quiet", *python.uv_options, "--output-file", output, *options)
        packages = tomllib.loads(output.read_text("utf-8")).get("packages", [])
        pins = tuple(_pin(package, python, Path(folder)) for package in packages)
    lock = Lock(pins, torch.backend, sources=rules.sources)
    _check_torch_build(spec, lock)
    return lock


def resolver_options(spec: Spec, rules: Rules, scratch: Path, torch_backend: str | None = None) -> list[str]:
    """Give uv's options for resolving. The files that they name are written in ``scratch``."""
    options = [*source_options(spec.find_links, backend_options(torch_backend), rules.sources), *rules.options]
    for kind, lines in {"constraints": rules.constraints, "overrides": spec.overrides}.items():
        if lines:
            options.append(f"--{kind}={requirements_file(scratch, lines, kind)}")
    return [*options, *_date_options(spec)]


def _may_be_a_wheel(locked: Pin) -> bool:
    if not isinstance(locked, CondaPin):
        return True
    return "py" in locked.build and bool(re.fullmatch(r"[a-z0-9-]+==[\d.]+", locked.requirement))


def _date_options(spec: Spec) -> list[str]:
    if not spec.as_of:
        return []
    options = [f"--exclude-newer={spec.as_of}T23:59:59Z"]
    # uv passes over a file with no upload time, as torch's mirrors serve them. An exact version needs no date.
    if spec.torch and spec.torch.count(".") >= 2:
        options.append("--exclude-newer-package=torch=false")
    return options


def _check_torch_build(spec: Spec, lock: Lock) -> None:
    """Refuse a lock in which uv fell back to the default index's torch, whose CUDA is not the one asked for."""
    version = next((pin.version for pin in lock.pins if pin.name == "torch"), None)
    if not (spec.cuda and lock.torch_backend and version):
        return
    if (built := cuda_of(version)) != spec.cuda:
        reason = f"CUDA {spec.cuda} was asked for, but the torch that could be had is built for {built}"
        if spec.as_of:
            reason += ". If its index gives no upload times, as_of needs an exact version of torch"
        raise NotRun(reason)


def _pin(package: dict[str, Any], python: Python, base: Path) -> Pin:
    def location(source: dict[str, Any]) -> str:
        return str(source.get("url") or Path(os.path.normpath(base / source["path"])).as_uri())

    name, version = package["name"], package.get("version")
    if vcs := package.get("vcs"):
        url = f"{vcs['type']}+{location(vcs)}@{vcs['commit-id']}"
        if vcs.get("subdirectory"):
            url += f"#subdirectory={vcs['subdirectory']}"
        return Pin(name, version, url, vcs["commit-id"])
    if source := package.get("archive") or package.get("directory"):
        return _rehashed(Pin(name, version, location(source), source.get("hashes", {}).get("sha256")))
    wheels = [location(wheel) for wheel in package.get("wheels", [])]
    size = max(file.get("size") or 0 for file in package.get("wheels") or [package.get("sdist", {})]) or None
    if name == "k2" and (wheel := correct_wheel(wheels, python.series)):
        return Pin(name, version, wheel, size=size)
    if len(wheels) == 1 and wheels[0].startswith("file:"):
        if content := package["wheels"][0].get("hashes", {}).get("sha256"):
            return Pin(name, version, wheels[0], content)
        return _rehashed(Pin(name, version, wheels[0]))
    return Pin(name, version, size=size, is_source="sdist" in package and not has_wheel(wheels, name, python.series))


def _rehashed(locked: Pin, hashed_at: float = 0) -> Pin:
    """Hash a local file again, unless it has not changed since: a wheel of torch is gigabytes."""
    if not locked.url:
        return locked
    path = local_path(locked.url)
    if not path or (path.is_file() and path.stat().st_ctime < hashed_at):
        return locked
    return dataclasses.replace(locked, content=content_hash(path))
