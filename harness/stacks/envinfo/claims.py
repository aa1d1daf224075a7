"""A claim is one statement of a version in a paste, with how far to trust it."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from harness.common.packages import canonical

VERSION = r"\d+(?:\.\d+)+(?:(?:a|b|rc)\d+)?(?:\.?post\d+)?(?:\.?dev\d*)?(?:\+\w+(?:\.\w+)*)?"
NOT_PACKAGES = {
    *("python", "system", "cuda", "nvcc", "nvvm", "gpu", "capability", "driver", "driver-cuda", "architectures"),
    *("k2-build", "k2-python", "k2-torch", "k2-cuda", "k2-architectures", "torchaudio-cuda"),
}
"""``cuda`` is torch's build, ``nvcc`` the local toolkit, and ``driver-cuda`` the newest that the driver takes."""
_ALIASES = {"pytorch": "torch", "pysoundfile": "soundfile", "py": "python", "numpy-base": "numpy"}


class Trust(enum.IntEnum):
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


def usual_name(name: str) -> str:
    """Turn a name as conda or a person writes it into the distribution's name."""
    return _ALIASES.get(canonical(name), canonical(name))
