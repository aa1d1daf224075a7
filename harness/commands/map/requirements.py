"""Writes the requirements under which every cell of a table that can be installed is sound."""

from __future__ import annotations

import collections
from collections.abc import Collection, Sequence

from harness.commands.map.axes import CUDA
from harness.report.table import NOT_INSTALLABLE, Axis, Cell


def sound_requirements(axes: Sequence[Axis], cells: Sequence[Cell]) -> tuple[str, ...]:
    """Drop the release with the greatest share of unsound cells, until none is left. Give what remains as ranges."""
    left = [cell for cell in cells if cell.verdict != NOT_INSTALLABLE]
    while unsound := collections.Counter(pair for cell in left if not cell.is_sound for pair in cell.versions.items()):
        counts = collections.Counter(pair for cell in left for pair in cell.versions.items())
        worst = max(unsound, key=lambda release: unsound[release] / counts[release])
        left = [cell for cell in left if worst not in cell.versions.items()]
    if not left:
        return ()
    return tuple(_range(axis, {cell.versions[axis.package] for cell in left}) for axis in axes)


def _range(axis: Axis, sound: Collection[str]) -> str:
    versions = [version for version in axis.versions if version in sound]
    if axis.package == CUDA:
        return f"{CUDA} {' or '.join(versions)}"
    first, last = versions[0], versions[-1]
    if first == last:
        return f"{axis.package}=={first}"
    between = axis.versions[axis.versions.index(first) : axis.versions.index(last)]
    gaps = []
    for version in between:
        if version not in sound:
            gaps.append(f"!={axis.shortened(version)}.*")
    return axis.package + ",".join([f">={first}", *gaps, f"<={last}"])
