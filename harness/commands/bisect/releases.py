"""Lists a package's releases in order, with the dates and Pythons of their files."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from harness.common.errors import BadInput
from harness.common.output import listed
from harness.common.packages import numbers
from harness.common.system.cuda import cuda_of_tag
from harness.stacks.conda.channels import channel_files
from harness.stacks.installing.source_packages import TOO_SLOW_TO_BUILD
from harness.stacks.resolving.index import File, all_files, in_index, on_page
from harness.stacks.resolving.k2_wheels import own_page
from harness.stacks.resolving.pythons import python_series
from harness.stacks.resolving.torch_builds import index_of
from harness.stacks.spec import NIGHTLY
from harness.stacks.uv.command import Unreachable
from harness.stacks.uv.pip_settings import PipSettings

_BUILD = re.compile(r"^(?:(?:cu|cuda|rocm)\d+(?:\.\d+)*|cpu|xpu)(?:\.|$)")
CUDA_BUILDS = (101, 102, 110, 111, 113, 115, 116, 117, 118, 121, 124, 126, 128, 129, 130, 132)


@dataclass(frozen=True)
class Release:
    package: str
    version: Version
    files: tuple[File, ...]
    obstacle: str | None = None
    """Why it cannot be tested."""
    has_twins: bool = False
    """Other releases differ from it only in their local version, so ``==`` might select one of them."""

    @property
    def build(self) -> str | None:
        return build_of(self.version)

    @property
    def yanked(self) -> bool:
        return bool(self.files) and all(file.yanked for file in self.files)

    @property
    def date(self) -> str | None:
        return min((file.uploaded[:10] for file in self.files if file.uploaded), default=None)

    def suits(self, python: str) -> bool:
        return any(file.suits(python) for file in self.files)

    def date_for(self, python: str) -> str | None:
        """Return the day on which it came out for this Python, which may be long after the release."""
        return min((file.uploaded or "" for file in self.files if file.suits(python)), default="")[:10] or None


def releases_of(package: str, ends: Sequence[str] = (), channels: Sequence[str] = ()) -> list[Release]:
    """List the releases, oldest first. The ``ends`` say which build is meant, and whether pre-releases count.

    One that cannot be tested stays in the list with its obstacle, so that an answer beside it is a range.
    With ``channels``, they are the releases that those conda channels have.
    """
    wanted = [parse(package, end) for end in ends]
    if channels:
        files = channel_files(package, channels)
    else:
        files = [*all_files(package), *_own_builds(package, wanted)]
    if not files:
        raise BadInput(f"no {'channel' if channels else 'index or find-links'} has a package called {package!r}")
    is_compiled = any(tag.platform != "any" for file in files for tag in file.tags or ())
    by_version = collections.defaultdict(list)
    for file in files:
        by_version[file.version].append(file)
    by_public = collections.defaultdict(list)
    for version, its_files in by_version.items():
        if _is_stable_enough(version, wanted):
            by_public[Version(version.public)].append(_release(package, version, its_files, is_compiled))
    releases = [release for public in sorted(by_public) for release in _choose_builds(by_public[public], wanted)]
    testable = [index for index, release in enumerate(releases) if not release.obstacle]
    if not testable:
        return []
    return releases[testable[0] : testable[-1] + 1]


def _release(package: str, version: Version, files: Sequence[File], is_compiled: bool) -> Release:
    usable = [file for file in files if any(map(file.suits, python_series()))]
    wheels = [file for file in usable if file.tags]
    if not usable:
        return Release(package, version, tuple(files), "it has no file for Linux and Python 3.7 or newer")
    if not wheels and package in TOO_SLOW_TO_BUILD:
        return Release(package, version, tuple(files), f"it has only an sdist here, and {package} is too slow to build")
    if wheels and is_compiled:
        return Release(package, version, tuple(wheels))
    return Release(package, version, tuple(usable))


def parse(package: str, text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise BadInput(f"{text!r} is no version of {package}; dates go without --package") from None


def position(releases: Sequence[Release], package: str, text: str) -> int:
    version = parse(package, text)
    for index, release in enumerate(releases):
        if release.version == version and release.obstacle:
            raise BadInput(f"{package} {text} cannot be an end: {release.obstacle}")
        if release.version == version:
            return index
    series = [index for index, release in enumerate(releases) if release.version.release[:2] == version.release]
    if testable := [index for index in series if not releases[index].obstacle and str(version) == version.base_version]:
        return testable[-1]  # two numbers that are no release mean the newest of their series
    near = [release.version for release in releases if release.version < version][-2:]
    near += [release.version for release in releases if release.version > version][:2]
    message = f"{package} {text} is not a release that installs on Linux with Python 3.7 or newer"
    if near:
        message += f"; the nearest are {', '.join(map(str, near))}"
    raise BadInput(message)


def _own_builds(package: str, ends: Sequence[Version]) -> list[File]:
    """List the files on PyTorch's and k2's own indexes, if the ends name such builds."""
    builds = set(filter(None, map(build_of, ends)))
    if not builds or package not in ("torch", "k2") or PipSettings.load().no_index:
        return []
    try:
        if package == "k2":
            return on_page(own_page("cpu" if min(builds).startswith("cpu") else "cuda"), "k2")
        if len(builds) > 1:
            builds |= {f"cu{number}" for number in CUDA_BUILDS}
        prefix = f"{NIGHTLY}/" if any(end.is_devrelease for end in ends) else ""
        return [file for build in sorted(builds) for file in in_index(index_of(prefix + build), "torch")]
    except Unreachable:
        if {*ends} <= {file.version for file in all_files(package)}:
            return []
        raise


def _is_stable_enough(version: Version, ends: Sequence[Version]) -> bool:
    """Take pre-releases only if an end is one, and nightly builds only if an end is one."""
    return not version.is_prerelease or any(
        end.is_prerelease and end.is_devrelease == version.is_devrelease for end in ends
    )


def _choose_builds(releases: list[Release], ends: Sequence[Version]) -> list[Release]:
    """Choose among releases that differ only in their local version, and put them in order.

    Ends that are two builds of this version ask for all its builds. Otherwise the bad end's build is taken,
    or else the good end's. A local version that names no build, such as a commit, is a release like any other.
    """
    releases, builds = sorted(releases, key=_local_order), [build_of(end) for end in ends] or [None]
    if len(set(builds)) > 1 and {end.public for end in ends} == {releases[0].version.public}:
        torches = {_BUILD.sub("", build or "") for build in builds}
        same_torch = [release for release in releases if release.build and {_BUILD.sub("", release.build)} == torches]
        return [release for release in releases if release.version in ends or release in same_torch]
    available = [build for build in builds if any(release.build == build for release in releases)]
    if not available:
        others = listed(release.build or "the default build" for release in releases)
        return [dataclasses.replace(releases[0], obstacle=f"it has neither end's build, but only {others}")]
    chosen = [release for release in releases if release.build == available[-1] or release.version in ends]
    return [dataclasses.replace(release, has_twins=len(chosen) > 1 and not release.build) for release in chosen]


def build_of(version: Version) -> str | None:
    """Return the local version if it names the hardware that was built for, as cu118 and cpu.torch2.2.1 do."""
    if not _BUILD.match(version.local or ""):
        return None
    return version.local


def _local_order(release: Release) -> tuple[tuple[int, ...], str, Version]:
    """Sort builds by their CUDA, since as text cu92 would come after cu118. Sort commits by their upload."""
    build = release.build or ""
    uploaded = min((file.uploaded for file in release.files if file.uploaded), default="")
    return numbers(cuda_of_tag(build) or build.removeprefix("cuda")), uploaded, release.version
