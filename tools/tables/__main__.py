"""Renews ``reports/tables``, and runs only the cells that are missing.

Arguments narrow the work to some tables, by name, and to some releases of torch, such as 2.4.1.
"""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from harness.cli.display import progress_of_stacks
from harness.commands.map.axes import axes_of, releases_by_version
from harness.commands.map.mapping import fill_table
from harness.commands.map.measuring import CellRunner
from harness.commands.map.resolver import CellResolver, tools_for
from harness.common.errors import NotRun
from harness.common.packages import numbers
from harness.report.table import NOT_MEASURED, Table, Versions, table_file
from harness.runner.request import RunRequest
from harness.stacks.installing.build import Locked
from harness.stacks.resolving.torch_builds import default_cuda
from harness.stacks.spec import Spec, did_you_mean, names_of
from tools.measured_stacks import REPORTS
from tools.tables.plans import plans

CHANNEL = "conda-forge"


@dataclass(frozen=True)
class PublishedResolver(CellResolver):
    only_torch: Collection[str] = ()
    small_builds: bool = False

    def resolve(self, versions: Versions) -> Locked:
        if self.only_torch and "torch" in versions and versions["torch"] not in self.only_torch:
            raise NotRun(NOT_MEASURED)
        base, torch = self.base, versions.get("torch")
        if torch and self.small_builds and torch in releases_by_version("torch", (CHANNEL,)):
            base = dataclasses.replace(base, channel=CHANNEL)
        elif torch:
            base = dataclasses.replace(base, cuda=default_cuda(torch))
        if torch and self.small_builds and numbers(torch) < (2, 3):  # its compiler imports what it does not require
            base = dataclasses.replace(base, packages=(*base.packages, "setuptools<70"))
        if torch and "torchaudio" in base.packages:
            base = dataclasses.replace(base, packages=(*base.packages, f"torchaudio=={_torchaudio_for(torch)}"))
        return CellResolver(base, self.tools, self.say).resolve(versions)


def _torchaudio_for(torch: str) -> str:
    """Give the newest torchaudio that works with this torch. Since 2.11 it no longer says which torch it needs."""
    cells = Table.read(table_file(REPORTS, "torch-torchaudio")).cells
    sound = [cell.versions["torchaudio"] for cell in cells if cell.versions["torch"] == torch and cell.is_sound]
    if not sound:
        raise NotRun("no torchaudio is known to work with it")
    return max(sound, key=numbers)


def renew(name: str, only_torch: Collection[str]) -> None:
    plan, path = plans()[name], table_file(REPORTS, name)
    with progress_of_stacks() as progress_of:
        say = progress_of(name).say
        table = Table(plan.title, plan.in_words, axes_of(plan.varied, (), say), rank=list(plans()).index(name))
        table = dataclasses.replace(table, packages=names_of(plan.packages), probes_only=name.endswith("-probes"))
        if path.exists():
            earlier = Table.read(path)
            table = dataclasses.replace(table, cells=earlier.cells, hardware=earlier.hardware)
        base = Spec(name, packages=plan.packages, overrides=plan.overrides)
        resolver = PublishedResolver(
            base, tools_for(plan.subject), say, only_torch=only_torch, small_builds=plan.small_builds
        )
        runner = CellRunner(RunRequest(plan.subject, Path("harness-out", "cells", name), resume=True), progress_of)
        filled = fill_table(table, path, resolver, runner, every_cell=plan.every_cell)
    if only_torch:  # the other releases keep what was inferred of them
        kept = {cell.name: cell for cell in table.cells if cell.versions.get("torch") not in only_torch}
        dataclasses.replace(filled, cells=tuple(kept.get(cell.name, cell) for cell in filled.cells)).save(path)


def main(arguments: list[str]) -> None:
    releases = [word for word in arguments if word[:1].isdigit()]
    names = [word for word in arguments if word not in releases]
    for name in set(names) - plans().keys():
        sys.exit(f"error: no table is called {name!r}{did_you_mean(name, list(plans()))}")
    os.environ.update(OMP_WAIT_POLICY="PASSIVE", KMP_BLOCKTIME="0")  # idle threads that spin slow a shared machine
    for name in names or plans():
        renew(name, releases)


if __name__ == "__main__":
    main(sys.argv[1:])
