"""``harness stacks``: lists, plans, fetches and prunes stacks, and shows the outcome."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.common.errors import FINE, UNTESTED, NotRun
from harness.common.system.hardware import this_machine
from harness.report.output import Line
from harness.report.terminal_text import table, text
from harness.stacks.plan import Plan, download_size
from harness.stacks.prepare import Say, Source, fetch, fetch_models, prepare
from harness.stacks.pruning import Pruned, prune
from harness.stacks.spec import Spec
from harness.stacks.specs.matrix import Matrix

_VERSIONS = ("python", "torch", "cuda", "numba", "k2")
_DAYS_KEPT = 30


@dataclass(frozen=True)
class ListOutput:
    specs: Sequence[Spec]
    default: Sequence[Spec]
    exit_code = FINE

    def lines(self) -> Iterator[Line]:
        listing = table("name", *_VERSIONS, "tags", "runs by default")
        for spec in self.specs:
            versions = [getattr(spec, name) or "" for name in _VERSIONS]
            by_default = "yes" if spec in self.default else ""
            listing.add_row(*map(text, (spec.name, *versions, ", ".join(spec.tags), by_default)))
        yield listing

    def to_json(self) -> dict[str, Any]:
        return {"stacks": [{**dataclasses.asdict(spec), "default": spec in self.default} for spec in self.specs]}


def list_stacks(matrix_file: Path | None) -> ListOutput:
    matrix = Matrix.load(matrix_file)
    return ListOutput(list(matrix.stacks.values()), matrix.default(this_machine()))


@dataclass(frozen=True)
class PlanOutput:
    plans: Sequence[Plan]

    @property
    def exit_code(self) -> int:
        if any(plan.reason for plan in self.plans):
            return UNTESTED
        return FINE

    def lines(self) -> Iterator[Line]:
        listing = table("name", *_VERSIONS, "download", "on this machine")
        for plan in self.plans:
            versions = [plan.versions.get(name) or "" for name in _VERSIONS]
            listing.add_row(*map(text, (plan.name, *versions, _download_cell(plan), _fit_cell(plan))))
        yield listing
        for plan in self.plans:
            yield from (f"{plan.name}: {remark}" for remark in plan.remarks)
        yield f"To download, less what uv has cached: {_mebibytes(self.plans)}"

    def to_json(self) -> dict[str, Any]:
        return {"stacks": [plan.to_json() for plan in self.plans], "download_bytes": download_size(self.plans)}


def _download_cell(plan: Plan) -> str:
    if plan.built:
        return "built"
    if plan.pins:
        return _mebibytes([plan])
    return ""


def _fit_cell(plan: Plan) -> str:
    if plan.reason:
        return "does not resolve"
    return "; ".join(plan.gpus) or "CPU only: no GPU"


def _mebibytes(plans: Sequence[Plan]) -> str:
    return f"{download_size(plans) / 2**20:,.0f} MiB"


@dataclass(frozen=True)
class Fetched:
    name: str
    python: str | None = None
    reason: str | None = None
    """Why it could not be built."""
    models: list[dict[str, str | None]] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return bool(self.python) and all(model["folder"] for model in self.models)


@dataclass(frozen=True)
class FetchOutput:
    stacks: Sequence[Fetched]

    @property
    def exit_code(self) -> int:
        if all(stack.is_complete for stack in self.stacks):
            return FINE
        return UNTESTED

    def lines(self) -> Iterator[str]:
        for stack in self.stacks:
            yield f"{stack.name}: {stack.python or stack.reason}"

    def to_json(self) -> dict[str, Any]:
        return {"stacks": list(map(dataclasses.asdict, self.stacks))}


def fetch_stack(source: Source, say: Say, *, for_gpu: bool) -> Fetched:
    """Build a stack, and download the pretrained recognisers if it can run them."""
    try:
        stack = fetch(source, say, for_gpu=for_gpu)[1] or prepare(source, say)
    except NotRun as obstacle:
        return Fetched(source.name, reason=str(obstacle))
    models = fetch_models(stack, say)
    if not stack.cuda and any(pin.name == "torch" and "+cpu" in str(pin) for pin in stack.pins):
        say("this is torch's CPU build; for a GPU node, add --for-gpu or name a cuda")
    return Fetched(source.name, str(stack.python), models=models)


@dataclass(frozen=True)
class PruneOutput:
    pruned: Pruned
    exit_code = FINE

    def lines(self) -> Iterator[str]:
        pruned = self.pruned
        sizes = f"from {pruned.bytes_before / 1e9:.1f} GB to {pruned.bytes_after / 1e9:.1f} GB"
        yield f"Removed {len(pruned.removed)}, and kept {len(pruned.in_use)} in use: {sizes}."
        yield "uv's own cache holds the same wheels; `uv cache clean` frees those that no stack links to."

    def to_json(self) -> dict[str, Any]:
        folders = {"removed": list(map(str, self.pruned.removed)), "in_use": list(map(str, self.pruned.in_use))}
        return dataclasses.asdict(self.pruned) | folders


def prune_stacks(days: float | None, gigabytes: float | None) -> PruneOutput:
    max_bytes = None
    if gigabytes is not None:
        max_bytes = gigabytes * 1e9
    elif days is None:
        days = _DAYS_KEPT
    return PruneOutput(prune(unused_days=days, max_bytes=max_bytes))
