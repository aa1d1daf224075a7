"""Reads folders of results, which may have been copied from anywhere, and refuses malformed ones."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from harness.common.errors import BadInput
from harness.common.records.journal import read_runs
from harness.common.records.result import Result
from harness.common.records.stack import DEPTHS, Environment, Header, StackRun
from harness.report.table import read_tables

_BAD_GPU = re.compile(r"cuda:(?![0-9]+(\+|$))")


class _StoredGpu(msgspec.Struct):
    name: str
    capability: str


class _StoredMachine(msgspec.Struct):
    cpu: str = ""
    gpus: list[_StoredGpu] = []


def read_folders(folders: Sequence[Path]) -> list[StackRun]:
    runs = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if not folder.exists():
            raise BadInput(f"{folder}: no such folder")
        if not folder.is_dir():
            raise BadInput(f"{folder}: not a folder")
        found = read_runs(folder)
        if not (found or read_tables(folder)):
            raise BadInput(f"{folder}: no results in it")
        for run in found:
            if problem := _malformed(run):
                raise BadInput(f"{folder}: the results of {run.header.name} have a malformed {problem}")
        runs += found
    return runs


def _malformed(run: StackRun) -> str | None:
    """Name the first part of a run that has the wrong type, and say what is wrong with it."""
    results = [*run.finished.values(), *run.missing]
    for name, value, schema in (
        ("header", vars(run.header), Header),
        ("depth", run.header.depth, Literal[DEPTHS]),
        ("machine", run.header.machine, _StoredMachine),
        ("environment", vars(run.environment), Environment),
        ("result", list(map(vars, results)), list[Result]),
    ):
        try:
            msgspec.convert(value, schema)
        except ValueError as error:
            return f"{name}: {error}"
    return next((f"target: {result.target}" for result in results if _BAD_GPU.match(result.target)), None)
