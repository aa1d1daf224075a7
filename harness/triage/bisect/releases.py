"""Lists a package's releases in order, with the dates and Pythons of their files."""

from __future__ import annotations

import collections
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from harness.common.errors import BadInput
from harness.common.packages import numbers
from harness.common.system.cuda import cuda_of_tag
from harness.stacks.index import File, all_files, in_index, on_page
from harness.stacks.k2_wheels import own_page
from harness.stacks.pip_settings import PipSettings
from harness.stacks.pythons import python_series
from harness.stacks.spec import NIGHTLY
from harness.stacks.torch_builds import index_of
from harness.stacks.uv import Unreachable

_CUDA_BUILDS = (101, 102, 110, 111, 113, 115, 116, 117, 118, 121, 124, 126, 128, 129, 130, 132)


@dataclass(frozen=True)
class Release:
    package: str
    version: Version
    files: tuple[File, ...]

    @property
    def date(self) -> str | None:
        return min((file.uploaded[:10] for file in self.files if file.uploaded), default=None)

    def suits(self, python: str) -> bool:
        return any(file.suits(python) for file in self.files)

    def date_for(self, python: str) -> str | None:
        """Return the day on which it came out for this Python, which may be long after the release."""
        return min((file.uploaded or "" for file in self.files if file.suits(python)), default="")[:10] or None


def releases_of(package: str, ends: Sequence[str] = ()) -> list[Release]:
    """List the releases that install on Linux, oldest first. The ``ends`` say which kind of build is meant."""
    wanted = [parse(package, end) for end in ends]
    files = [*all_files(package), *_own_builds(package, wanted)]
    if not files:
        raise BadInput(f"no index or find-links has a package called {package!r}")
    # Building torch or NumPy from source is not a step of a search.
    is_compiled = any(tag.platform != "any" for file in files for tag in file.tags or ())
    by_version = collections.defaultdict(list)
    for file in files:
        if (file.tags or not is_compiled) and _is_of_kind(file.version, wanted):
            by_version[file.version].append(file)
    releases = [Release(package, version, tuple(own)) for version, own in by_version.items()]
    usable = [release for release in releases if any(map(release.suits, python_series()))]
    return sorted(usable, key=lambda release: (Version(release.version.public), _build_order(release.version)))


def parse(package: str, text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise BadInput(f"{text!r} is no version of {package}; dates go without --package") from None


def position(releases: Sequence[Release], package: str, text: str) -> int:
    version = parse(package, text)
    with contextlib.suppress(ValueError):
        return [release.version for release in releases].index(version)
    near = [one.version for one in releases if one.version < version][-2:]
    near += [one.version for one in releases if one.version > version][:2]
    hint = f"; the nearest are {', '.join(map(str, near))}" if near else ""
    raise BadInput(f"{package} {text} is not a release that installs on Linux with Python 3.7 or newer{hint}")


def _own_builds(package: str, ends: Sequence[Version]) -> list[File]:
    """List the files on PyTorch's and k2's own indexes, if the ends name such builds."""
    builds = {end.local for end in ends if end.local}
    if not builds or package not in ("torch", "k2") or PipSettings.load().no_index:
        return []
    try:
        if package == "k2":
            return on_page(own_page("cpu" if min(builds).startswith("cpu") else "cuda"), "k2")
        builds |= {f"cu{number}" for number in _CUDA_BUILDS} if len(builds) > 1 else set()
        prefix = f"{NIGHTLY}/" if any(end.is_devrelease for end in ends) else ""
        return [file for build in sorted(builds) for file in in_index(index_of(prefix + build), "torch")]
    except Unreachable:
        if {*ends} <= {file.version for file in all_files(package)}:
            return []
        raise


def _is_of_kind(version: Version, ends: Sequence[Version]) -> bool:
    """Ends of one release and two builds ask for its builds. Otherwise the build is held, and releases vary."""
    if version in ends:
        return True
    if len({end.local for end in ends}) > 1 and len({end.public for end in ends}) == 1:
        torch = {re.sub(r"^(cu[a-z]*[\d.]+|cpu)\.?", "", one.local or "") for one in (version, *ends)}
        return version.public == ends[0].public and bool(version.local) and len(torch) == 1
    if version.is_prerelease and not any(
        end.is_prerelease and end.is_devrelease == version.is_devrelease for end in ends
    ):
        return False
    return version.local == (ends[-1].local if ends else None)


def _build_order(version: Version) -> tuple[int, ...]:
    """Give the key that sorts builds by their CUDA. As text, cu92 would come after cu118."""
    local = version.local or ""
    return numbers(cuda_of_tag(local) or local.removeprefix("cuda"))
