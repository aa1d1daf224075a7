"""Folders of results, which may have been copied from anywhere."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from harness.common.errors import BadInput
from harness.common.records.journal import read_runs
from harness.common.records.stack import DEPTHS, StackRun


def read_folders(folders: Sequence[Path]) -> list[StackRun]:
    runs = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        found = read_runs(folder)
        if not found:
            problem = "no results in it" if folder.is_dir() else "not a folder" if folder.exists() else "no such folder"
            raise BadInput(f"{folder}: {problem}")
        for run in found:
            if field := _malformed(run):
                raise BadInput(f"{folder}: the results of {run.header.name} have a malformed {field}")
        runs += found
    return runs


def _texts(values: object, *also: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, (str, *also)) for value in values)


def _malformed(run: StackRun) -> str | None:
    header, found, nothing = run.header, run.environment, type(None)
    machine, results = header.machine, [*run.finished.values(), *run.missing]
    gpus = machine.get("gpus", []) if isinstance(machine, dict) else None
    sound = {
        "header": _texts([header.name, header.started, header.suite, header.own_files])
        and all(map(_texts, (header.rerun, header.selection, header.lock, header.differences))),
        "depth": header.depth in DEPTHS,
        "machine": isinstance(gpus, list)
        and _texts([machine.get("cpu", "")])
        and all(isinstance(gpu, dict) and _texts([gpu.get("name"), gpu.get("capability")]) for gpu in gpus),
        "environment": all(
            isinstance(table, dict) and _texts(list(table.values()), nothing)
            for table in (found.versions, found.packages)
        ),
        "result": all(
            isinstance(one.case, str)
            and isinstance(one.stage, str)
            and isinstance(one.log, str)
            and isinstance(one.reason, (str, nothing))
            and isinstance(one.seconds, (int, float))
            and isinstance(one.errors, (dict, nothing))
            and isinstance(one.mismatch, (dict, nothing))
            for one in results
        ),
        "target": all(
            isinstance(name, str) and not re.match(r"cuda:(?![0-9]+(\+|$))", name)
            for name in {one.target for one in results}
        ),
    }
    return next((field for field, is_sound in sound.items() if not is_sound), None)
