"""Versions as numbers, where ``packaging`` is not at hand or would refuse them."""

from __future__ import annotations

import re


def numbers(version: str) -> tuple[int, ...]:
    """The leading numbers of a version: (1, 12, 1) for ``1.12.1+cu113``."""
    found = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, found[0].split("."))) if found else ()
