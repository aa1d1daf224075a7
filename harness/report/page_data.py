"""Builds the data that the page's script draws. Names are stored once, so that hundreds of stacks stay small."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from harness.common.known.catalogue import catalogue
from harness.common.output import printable
from harness.common.records.result import AFFECTED, FAILURES, NOT_AFFECTED, NOT_RUN, PASS, Result
from harness.common.records.stack import BROKEN, CAVEATS, WORKS
from harness.common.records.target import Target
from harness.report.overview import Overview
from harness.report.summary import Summary, signature_of

NOTE = "note"
MARKS = {
    **dict(zip(FAILURES, "✕✕✕≠≈", strict=True)),
    AFFECTED: "▲",
    NOTE: "i",
    PASS: "✓",
    NOT_AFFECTED: "✓",
    NOT_RUN: "\N{EN DASH}",
}
"""From the worst status to the best; a cell shows its worst."""
VERDICT_MARKS = {WORKS: MARKS[PASS], CAVEATS: MARKS[AFFECTED], BROKEN: MARKS["error"], NOT_RUN: MARKS[NOT_RUN]}
_CODES = {status: chr(ord("a") + number) for number, status in enumerate(MARKS)}
Item = TypeVar("Item", bound=Hashable)


class _Numbers(dict[Item, int], Generic[Item]):
    """Numbers whatever is looked up, in that order."""

    def __missing__(self, item: Item) -> int:
        return self.setdefault(item, len(self))


def page_data(overview: Overview) -> dict[str, Any]:
    cases: _Numbers[tuple[str, str, str]] = _Numbers()
    stages: _Numbers[str] = _Numbers()
    texts: _Numbers[str] = _Numbers({"": 0})
    # The fullest run has the stages in the pipeline's order.
    for summary in sorted(overview.stacks, key=lambda one: -len(one.run.results)):
        for result in (*summary.checks, *summary.probes):
            cases.setdefault((result.case, result.target, result.stage), len(cases))
    for _, _, stage in sorted(cases, key=lambda case: case[2] != "import"):
        stages.setdefault(stage, len(stages))
    targets = sorted(
        map(Target.named, {target for _, target, _ in cases}),
        key=lambda target: (target.is_stand_in, target.is_gpu, str(target)),
    )
    target_numbers = {str(target): number for number, target in enumerate(targets)}
    stacks = [_stack(summary, cases, texts) for summary in overview.stacks]
    named = {detail["known"] for stack in stacks for detail in stack["details"].values()}
    return {
        "cases": [
            [texts[case], target_numbers[str(Target.named(target))], stages[stage]] for case, target, stage in cases
        ],
        "stages": list(map(printable, stages)),
        "targets": [_target(target) for target in targets],
        "statuses": list(MARKS.items()),
        "stacks": stacks,
        "texts": list(map(printable, texts)),
        "slowdowns": [
            {"stack": printable(one.summary.title), "stage": printable(one.stage), "target": printable(one.target)}
            | {"ratio": round(one.ratio, 1)}
            for one in overview.slowdowns
        ],
        "issues": {
            name: {"title": issue.title, "workaround": issue.workaround, "link": issue.links[0]}
            for name, issue in catalogue().items()
            if name in named
        },
    }


def _target(target: Target) -> dict[str, str]:
    lane = "GPU" if target.is_gpu else "CPU"
    if target.is_stand_in:
        lane = "stand-in"
    return {"name": printable(target), "label": printable(target.label), "lane": lane}


def _finite(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and math.isfinite(value) else None


def _stack(summary: Summary, cases: _Numbers[tuple[str, str, str]], texts: _Numbers[str]) -> dict[str, Any]:
    """``codes``, ``reasons``, ``seconds`` and ``used`` have an entry for each case of the report."""
    codes, reasons = [" "] * len(cases), [0] * len(cases)
    seconds: list[float] = [0] * len(cases)
    used: list[float | None] = [None] * len(cases)
    details, logged = {}, set()
    for result in summary.run.results:
        at = cases[result.case, result.target, result.stage]
        codes[at] = _CODES[NOTE if result.status == AFFECTED and result.note else result.status]
        reasons[at], seconds[at] = texts[result.reason or ""], _finite(result.seconds) or 0
        used[at] = _finite(result.errors.get("used")) if result.errors else None
        if result.failed or result.status == AFFECTED:
            cause = signature_of(result), result.stage
            details[at] = _detail(summary, result, texts, with_log=cause not in logged)
            logged.add(cause)
    versions = {name: printable(value) for name, value in summary.run.environment.versions.items() if value}
    return {
        "title": printable(summary.title),
        "versions": versions,
        "packages": texts[" ".join(f"{name}=={version}" for name, version in summary.all_versions.items())],
        "gpu": printable(summary.gpus),
        "hardware": printable(summary.hardware),
        "depth": summary.run.header.depth,
        "codes": "".join(codes),
        "reasons": reasons,
        "seconds": seconds,
        "used": used,
        "details": details,
    }


def _detail(summary: Summary, result: Result, texts: _Numbers[str], *, with_log: bool) -> dict[str, Any]:
    """A log is kept once per cause and stage: ``report.json`` has them all."""
    return {
        "signature": texts[str(signature_of(result))],
        "log": texts[result.log if with_log else ""],
        "rerun": texts[summary.rerun(result)],
        "known": result.known and printable(result.known),
        "mismatch": result.mismatch and {**result.mismatch, "output": printable(result.mismatch.get("output"))},
    }
