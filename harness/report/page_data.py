"""Builds the data that the page's script draws. Names are stored once, so that hundreds of stacks stay small."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

from harness.common.known.catalogue import catalogue
from harness.common.output import printable
from harness.common.packages import HEADLINE, SPEECH_PACKAGES
from harness.common.records.result import AFFECTED, FAILURES, NOT_AFFECTED, NOT_RUN, PASS, SUITE, Result
from harness.common.records.stack import BROKEN, CAVEATS, WORKS
from harness.common.records.target import Target
from harness.report.differences import with_loaded_files
from harness.report.lookup_data import lookup_data
from harness.report.overview import Overview
from harness.report.summary import Summary, signature_of
from harness.report.usage import MemoryGrowth, Slowdown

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
_Case = tuple[str, str, bool, str]
"""A case's id, its target, whether that is a stand-in, and its stage."""
Item = TypeVar("Item", bound=Hashable)


class _Numbers(dict[Item, int], Generic[Item]):
    """Gives each key the next number when it is first looked up."""

    def __missing__(self, item: Item) -> int:
        return self.setdefault(item, len(self))


def page_data(overview: Overview) -> dict[str, Any]:
    cases: _Numbers[_Case] = _Numbers()
    texts: _Numbers[str] = _Numbers({"": 0})
    labels = {}
    # The fullest run has the stages in the pipeline's order.
    for summary in sorted(overview.stacks, key=lambda summary: -len(summary.run.results)):
        for result in (*summary.checks, *summary.explorations, *summary.probes):
            cases.setdefault(_case(summary, result), len(cases))
        labels.update({probe.case: probe.known for probe in summary.probes})
    stage_names = dict.fromkeys(stage for *_, stage in sorted(cases, key=lambda case: case[3] != "import"))
    stages = {stage: number for number, stage in enumerate(stage_names)}
    in_order = sorted({case[1:3] for case in cases}, key=_target_order)
    targets = {target: number for number, target in enumerate(in_order)}
    causes = {
        (id(summary), result.key): number
        for number, cause in enumerate(overview.causes, 1)
        for summary, result in cause.failures
    }
    results = with_loaded_files([summary.run.results for summary in overview.stacks])
    stacks = [_stack(*pair, cases, texts, causes) for pair in zip(overview.stacks, results, strict=True)]
    named = {detail["known"] for stack in stacks for detail in stack["details"].values()}
    return {
        "cases": [
            [texts[case], texts[labels.get(case) or case], targets[target, is_stand_in], stages[stage]]
            for case, target, is_stand_in, stage in cases
        ],
        "stages": list(map(printable, stages)),
        "targets": [_target(Target.named(name), is_stand_in) for name, is_stand_in in targets],
        "lookup": lookup_data(overview),
        "suite": SUITE,
        "important": [*HEADLINE, *SPEECH_PACKAGES],
        "statuses": list(MARKS.items()),
        "stacks": stacks,
        "texts": list(map(printable, texts)),
        "slowdowns": [_place(slowdown) | {"ratio": round(slowdown.ratio, 1)} for slowdown in overview.slowdowns],
        "memoryGrowth": [_place(growth) | {"place": growth.place} for growth in overview.memory_growth],
        "issues": {
            name: {"title": issue.title, "workaround": issue.workaround, "link": next(iter(issue.links), "")}
            for name, issue in catalogue().items()
            if name in named
        },
    }


def _target_order(target: tuple[str, bool]) -> tuple[bool, bool, str]:
    """Put the CPU first, then the GPUs, then the stand-ins."""
    name, is_stand_in = target
    return is_stand_in, Target.named(name).is_gpu, name


def _place(change: Slowdown | MemoryGrowth) -> dict[str, object]:
    names = {"stack": change.summary.title, "stage": change.stage, "target": change.target}
    return {key: printable(name) for key, name in names.items()}


def _case(summary: Summary, result: Result) -> _Case:
    return result.case, result.target, summary.is_stand_in(result.target), result.stage


def _target(target: Target, is_stand_in: bool) -> dict[str, str]:
    """A stand-in GPU is a target of its own, so that no filter or mark takes it for the real ``cuda:0``."""
    name = printable(target)
    if not is_stand_in:
        return {"name": name, "label": name, "lane": "GPU" if target.is_gpu else "CPU"}
    label = f"{name} (stand-in)"
    if target.is_gpu:
        name = label
    return {"name": name, "label": label, "lane": "stand-in"}


def _finite(value: object) -> float | None:
    if isinstance(value, (int, float)) and math.isfinite(value):
        return value
    return None


def _stack(
    summary: Summary, results: list[Result], cases: _Numbers[_Case], texts: _Numbers[str], causes: Mapping[Any, int]
) -> dict[str, Any]:
    """``codes``, ``reasons``, ``seconds`` and ``used`` have an entry for each case, and the other tables for some."""
    codes, reasons = [" "] * len(cases), [0] * len(cases)
    seconds: list[float] = [0] * len(cases)
    used: list[float | None] = [None] * len(cases)
    memory: dict[str, dict[int, float]] = {"host": {}, "device": {}}
    details, logged = {}, set()
    depths, other_numbers = {}, {}
    for result in results:
        if (at := cases.get(_case(summary, result))) is None:  # a file that failed to load only on another target
            continue
        depth = summary.origins.get(result.key, summary.run).header.depth
        if depth != summary.run.header.depth:
            depths[at] = depth
        if result.has_other_numbers:
            other_numbers[at] = texts[result.reason or ""]
        codes[at] = _CODES[result.status]
        if result.status == AFFECTED and result.note:
            codes[at] = _CODES[NOTE]
        reasons[at], seconds[at] = texts[result.reason or ""], _finite(result.measured_seconds) or 0
        for side, peak in (("host", result.host_bytes), ("device", result.device_bytes)):
            if _finite(peak):
                memory[side][at] = round(peak / 2**20, 1)
        if result.errors:
            used[at] = _finite(result.errors.get("used"))
        if result.failed or result.status == AFFECTED:
            place = signature_of(result), result.stage, result.target
            details[at] = _detail(summary, result, texts, with_log=result.stage == SUITE or place not in logged)
            details[at]["cause"] = causes.get((id(summary), result.key))
            logged.add(place)
    versions = {name: printable(value) for name, value in summary.run.environment.versions.items() if value}
    return {
        "title": printable(summary.title),
        "versions": versions,
        "packages": texts["\n".join(map("==".join, summary.run.environment.packages.items()))],
        "verdict": summary.status,
        "label": summary.label,
        "ranOnGpu": summary.ran_on_gpu,
        "gpu": printable(summary.gpus),
        "hardware": printable(summary.hardware),
        "depth": summary.run.header.depth,
        "depths": depths,
        "otherNumbers": other_numbers,
        "codes": "".join(codes),
        "reasons": reasons,
        "seconds": seconds,
        "used": used,
        "memory": memory,
        "details": details,
    }


def _detail(summary: Summary, result: Result, texts: _Numbers[str], *, with_log: bool) -> dict[str, Any]:
    """Our own cases' logs are kept once per cause, stage and target: ``report.json`` has them all."""
    return {
        "signature": texts[str(signature_of(result))],
        "log": texts[result.log if with_log else ""],
        "rerun": texts[summary.rerun(result)],
        "known": result.known and printable(result.known),
        "mismatch": result.mismatch and {**result.mismatch, "output": printable(result.mismatch.get("output"))},
    }
