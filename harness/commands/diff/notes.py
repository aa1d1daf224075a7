"""Says what a comparison covers, what it leaves out, and what was changed in order to make it."""

from __future__ import annotations

import collections
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence

from harness.commands.diff.comparison import Comparison
from harness.commands.diff.recordings import Gap, Recording
from harness.commands.diff.script_results import script_results
from harness.common.output import counted, listed
from harness.common.records import recording

_LOOSE = 0.01
_NAMES_SHOWN = 8


def gap_lines(gaps: Iterable[Gap]) -> Iterator[str]:
    """Give a line for each reason, with the names that it applies to."""
    names: dict[str, list[str]] = collections.defaultdict(list)
    for gap in gaps:
        names[gap.reason].append(gap.name)
    for reason, named in names.items():
        yield f"Not compared: {listed(named, _NAMES_SHOWN)} ({reason})."


def side_notes(sides: Sequence[Recording]) -> Iterator[str]:
    for name, differences in {side.origin.stack: side.origin.differences for side in sides}.items():
        yield from (f"{name} differs as rebuilt. {difference}" for difference in differences)
    if replaced := sorted({what for side in sides for what in side.replaced}):
        yield f"Replaced, in order to compare: {listed(replaced)}."
    if folders := [os.path.relpath(side.moved_to) for side in sides if side.moved_to]:
        yield f"So that each run starts alike, the new files of the working folder were moved to {listed(folders)}."


def comparison_notes(comparison: Comparison) -> Iterator[str]:
    before, after, values = comparison.before, comparison.after, comparison.judged.values()
    if before.command != after.command:
        yield f"The first side ran: {shlex.join(before.command)}"
        yield f"The second side ran: {shlex.join(after.command)}"
    if after.renamed:
        yield f"Paired by their structure: {listed(_renamings(after))}."
    modules = {(judged.value.owner, judged.value.module) for judged in values if judged.value.role == recording.OUTPUT}
    outputs = counted(len(script_results(values)), "output")
    yield f"Compared {counted(len(values), 'value')}, of {counted(len(modules), 'module')} and {outputs}."
    if comparison.tolerance is None and (loose := sum(judged.ruling.tolerance > _LOOSE for judged in values)):
        yield f"Rounding moves {counted(loose, 'value')} so far that a change of {_LOOSE:.0%} would not show there."


def _renamings(side: Recording) -> Iterator[str]:
    for (owner, module), (first_owner, first_module) in side.renamed.items():
        if owner != first_owner:
            yield f"{first_owner} with {owner}"
        if module != first_module:
            yield f"{first_module or first_owner} with {module or owner}"
