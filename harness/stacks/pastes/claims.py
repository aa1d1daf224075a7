"""A claim is one statement of a version in a paste, with how far to trust it."""

from __future__ import annotations

import enum
from dataclasses import dataclass

VERSION = r"\d+(?:\.\d+)+(?:(?:a|b|rc)\d+)?(?:\.?post\d+)?(?:\.?dev\d*)?(?:\+\w+(?:\.\w+)*)?"
NOT_PACKAGES = {
    *("python", "system", "cuda", "nvcc", "nvvm", "gpu", "capability", "driver", "driver-cuda", "architectures"),
    *("k2-build", "k2-python", "k2-torch", "k2-cuda", "k2-architectures", "torchaudio-cuda"),
}
"""``cuda`` is torch's build, ``nvcc`` the local toolkit, and ``driver-cuda`` the newest that the driver takes."""


class Trust(enum.IntEnum):
    WORKED = -1
    """Someone says that it works, or proposes it. It is not what is installed where the failure is."""
    TRIED = 0
    """It is one of several in a table of versions that someone tried."""
    TYPED = 1
    """Someone typed it in a sentence."""
    BUILD_TIME = 2
    """k2 was built with it, which stands in for what runs."""
    IMPLIED = 3
    """A path or another version implies it."""
    LISTED = 4
    """It is in a list that someone may have written by hand."""
    PRINTED = 5
    """A tool printed it."""


@dataclass(frozen=True)
class Claim:
    name: str
    value: str
    source: str
    trust: Trust
    line: int = 0


def extends(long: str, short: str) -> bool:
    """Say whether ``long`` is ``short`` or a fuller form of it, as 3.10.12 is of 3.10 and 1.12.1+cu113 of 1.12.1."""
    return long.startswith(short) and long[len(short) :][:1] in ("", ".", "+", " ", "-")


def agree(version: str, other: str) -> bool:
    return extends(version, other) or extends(other, version)
