"""Says what a search will download and keep before it begins, and finds torch's much smaller CPU builds."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Sequence

from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.releases import Release, releases_of
from harness.common.errors import BadInput, NotRun
from harness.common.records.target import Target
from harness.common.system.hardware import this_machine
from harness.runner.subject import Subject
from harness.stacks.cache import SEARCH
from harness.stacks.installing.budget import disk_bytes, download_bytes, expect, has_sizes
from harness.stacks.prepare import Say


def announce(ends: Sequence[LockedEnv], candidates: int, say: Say) -> None:
    """Estimate a search among so many candidates from its ends. Refuse it if one stack is past the limit."""
    expect([end.lock for end in ends])
    stacks = 2 + math.ceil(math.log2(max(candidates - 1, 1)))
    shared = set.intersection(*({*end.lock.pins} for end in ends))
    own = [pin for end in ends for pin in end.lock.pins if pin not in shared]
    if len(ends) == 1:
        shared, own = set(), list(shared)
    downloads, disk = (size(shared) + size(own) * stacks / len(ends) for size in (download_bytes, disk_bytes))
    words = f"expect about {stacks} stacks"
    if not all(has_sizes(end.lock) for end in ends):
        words += ", whose sizes the index does not give"
    else:
        words += f": up to {_amount(downloads)} of downloads and {_amount(disk)} of disk"
    if SEARCH.limit_bytes and disk > SEARCH.limit_bytes:
        words += f", of which --cache-limit keeps {_amount(SEARCH.limit_bytes)} at a time"
    if any(name.startswith("nvidia-") for end in ends for name in end.pins):
        words += ". These are CUDA builds; if the failure needs no GPU, --channel conda-forge takes a tenth"
    say(words)


def _amount(size: float) -> str:
    if size < 1e9:
        return f"{math.ceil(size / 1e6)} MB"
    return f"{size / 1e9:.1f} GB"


def may_need_gpu(subject: Subject) -> bool:
    """Tell whether this machine has a GPU that the test is not kept away from."""
    is_on_cpu = bool(subject.targets) and not any(Target.named(name).is_gpu for name in subject.targets)
    return bool(this_machine().gpus) and not is_on_cpu


def as_cpu_builds(releases: Sequence[Release], ends: Sequence[int]) -> list[Release] | None:
    """Replace the default index's releases of torch with their CPU builds. Give None unless the ends have them."""
    builds = {}
    with contextlib.suppress(BadInput, NotRun):
        listed = releases_of("torch", [f"{releases[end].version}+cpu" for end in ends])
        builds = {release.version.public: release for release in listed if release.build and not release.obstacle}
    if not all(str(releases[end].version) in builds for end in ends):
        return None
    replaced = []
    for release in releases:
        if build := builds.get(str(release.version)):  # PyTorch's index gives no dates
            files = tuple(dataclasses.replace(file, uploaded=file.uploaded or release.date) for file in build.files)
            release = dataclasses.replace(build, files=files)
        replaced.append(release)
    return replaced
