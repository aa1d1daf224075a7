"""What a collected pytest item is, in the harness's terms."""

from __future__ import annotations

import functools
from pathlib import Path

import pytest

from harness.common.known.catalogue import catalogue
from harness.common.layout import CASES
from harness.common.records.result import CHECK, PROBE, Result
from harness.common.records.target import CPU, Target


def target_of(item: pytest.Item) -> Target:
    """A case that does not take the ``target`` fixture runs in pytest's process, on the CPU."""
    target = item.callspec.params.get("target") if hasattr(item, "callspec") else None
    return target if isinstance(target, Target) else CPU


def needs_of(item: pytest.Item) -> list[str]:
    return [name for mark in item.iter_markers("needs") for name in mark.args]


def file_id(path: Path, config: pytest.Config) -> str:
    """Ours are named from ``cases/``. A user's begin with their folder's name, so none collide."""
    return _file_id(path, config.invocation_params.dir, tuple(config.args))


@functools.lru_cache(maxsize=None)
def _file_id(path: Path, start: Path, arguments: tuple[str, ...]) -> str:
    path = path.resolve()
    folders = [(start / argument.partition("::")[0]).resolve() for argument in arguments]
    roots = [CASES, *(folder.parent for folder in folders if folder in path.parents), path.parent]
    return path.relative_to(next(root for root in roots if root in path.parents)).as_posix()


def identify(item: pytest.Item) -> Result:
    """The item as a result that has not run yet. Its id is its node id without the target."""
    target = str(target_of(item))
    name = item.nodeid.partition("::")[2]
    for suffix, closing in ((f"[{target}]", ""), (f"-{target}]", "]")):
        if "target" in getattr(item, "fixturenames", ()) and name.endswith(suffix):
            name = name[: -len(suffix)] + closing
    stage = item.get_closest_marker("stage")
    probe = item.get_closest_marker("probe")
    issue = catalogue()[probe.args[0]] if probe else None
    return Result(
        kind=PROBE if issue else CHECK,
        known=issue.id if issue else None,
        note=bool(issue and issue.note),
        case=f"{file_id(item.path, item.config)}::{name}",
        target=target,
        stage=stage.args[0] if stage else item.path.stem.replace("test_", "", 1),
    )
