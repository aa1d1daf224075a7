"""Finds the stages that got slower, or take more memory, between runs that can be compared."""

from __future__ import annotations

import collections
import math
import operator
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.common.frameworks import frameworks
from harness.common.packages import IMPORTED_PACKAGES
from harness.common.records.result import PASS, Result
from harness.report.summary import Summary

_LEAST_RATIO, _LEAST_LOSS, _DEVIATIONS = 1.5, 0.5, 3
_SHORTEST = 0.05
"""Seconds. Shorter times are mostly noise."""
_CASES_FOR_NOISE, _CASES_PER_STAGE = 10, 2
_MAD_TO_DEVIATION = 1.4826
_MIB = 2**20
_MEMORY_NOISE = {"host": (1.25, 64 * _MIB), "device": (1.1, 4 * _MIB)}
"""A peak must grow by more than this ratio and these bytes. torch's allocator counts exactly, and malloc does not."""
Figures = dict[tuple[str, str, str], list[float]]
"""By stage, target and case, a figure of each pass."""
Pairs = Sequence[tuple[Summary | None, Summary | None]]
"""Each stack, and its baseline."""


@dataclass(frozen=True)
class Slowdown:
    summary: Summary
    against: str
    stage: str
    target: str
    ratio: float
    noise: float
    """The ratio that chance alone could give."""

    def __str__(self) -> str:
        return (
            f"{self.stage} on {self.target} is {self.ratio:.1f} times slower in {self.summary.title} "
            f"than in {self.against} (noise: up to {self.noise:.1f} times)"
        )


@dataclass(frozen=True)
class MemoryGrowth:
    summary: Summary
    against: str
    stage: str
    target: str
    case: str
    place: str
    """``host`` or ``device``."""
    before: int
    after: int

    def __str__(self) -> str:
        return (
            f"{self.stage} on {self.target} takes {self.after / _MIB:,.0f} MiB of {self.place} memory in "
            f"{self.summary.title}, and took {self.before / _MIB:,.0f} MiB in {self.against} ({self.case})"
        )


def _conditions(summary: Summary) -> str | None:
    """Give a key that is equal where figures can be compared: the same machine, work and inputs."""
    header = summary.run.header
    if summary.label or not header.machine.get("cpu"):
        return None
    return repr([summary.hardware, header.depth, header.seed, header.suite, header.own_files])


def _libraries(summary: Summary) -> frozenset[str]:
    """Name the installed libraries that have stages. What ran before a case in its process changes its figures."""
    with_stages = {*IMPORTED_PACKAGES, *(framework.distribution for framework in frameworks().values())}
    return frozenset(with_stages & summary.all_versions.keys()).difference(summary.run.environment.unimportable)


def _comparable(summaries: Sequence[Summary], pairs: Pairs) -> Iterator[tuple[Summary, str, Summary]]:
    """Pair each stack with its baseline, or else with the next older one of like hardware and libraries."""
    baselines = {id(now): old for now, old in pairs if old}
    older: dict[tuple[str, frozenset[str]], Summary] = {}
    for summary in sorted(summaries, key=lambda summary: summary.recency):
        conditions, old = _conditions(summary), baselines.get(id(summary))
        if not conditions:
            continue
        kind = conditions, _libraries(summary)
        if old and _conditions(old) == conditions:
            yield summary, "the baseline", old
        elif kind in older and not old:
            yield summary, older[kind].title, older[kind]
        if not summary.limit and summary.run.complete and any(result.status == PASS for result in summary.checks):
            older[kind] = summary


def _figures(summary: Summary, figure: Callable[[Result], float]) -> Figures:
    lead, figures = summary.run.header, collections.defaultdict(list)
    for run in summary.runs:
        if (run.header.depth, run.header.seed, run.header.suite) == (lead.depth, lead.seed, lead.suite):
            for result in run.finished.values():
                if result.status == PASS:
                    figures[result.stage, result.target, result.case].append(figure(result))
    return figures


def memory_growth(summaries: Sequence[Summary], pairs: Pairs = ()) -> list[MemoryGrowth]:
    """Find, for each stage, the case whose peak grew most: its new lowest peak against its old highest."""
    found: dict[tuple[int, str, str, str], MemoryGrowth] = {}
    for summary, against, old in _comparable(summaries, pairs):
        for place, (least_ratio, least_bytes) in _MEMORY_NOISE.items():
            now, before = (_figures(side, operator.attrgetter(f"{place}_bytes")) for side in (summary, old))
            if not any(map(any, before.values())):  # it was not measured then
                continue
            for stage, target, case in sorted(now.keys() & before.keys()):
                new, past = int(min(now[stage, target, case])), int(max(before[stage, target, case]))
                key = id(summary), stage, target, place
                to_beat = least_bytes
                if key in found:
                    to_beat = found[key].after - found[key].before
                if new > least_ratio * past and new - past > to_beat and not summary.is_stand_in(target):
                    found[key] = MemoryGrowth(summary, against, stage, target, case, place, past, new)
    return sorted(found.values(), key=lambda growth: growth.before - growth.after)


def slowdowns(summaries: Sequence[Summary], pairs: Pairs = ()) -> list[Slowdown]:
    found: list[Slowdown] = []
    for summary, against, old in _comparable(summaries, pairs):
        now, before = (_figures(side, operator.attrgetter("measured_seconds")) for side in (summary, old))
        found += _compare_times(summary, now, against, before)
    return found


def _compare_times(summary: Summary, now: Figures, against: str, before: Figures) -> Iterator[Slowdown]:
    """Compare the new best time with the old worst. The noise is the scatter of that ratio over all cases."""
    timed = {key: (min(now[key]), max(*before[key], _SHORTEST)) for key in now if key in before}
    ratios = {
        key: math.log(max(new, _SHORTEST) / past) for key, (new, past) in timed.items() if max(new, past) > _SHORTEST
    }
    if len(ratios) < _CASES_FOR_NOISE:
        return
    typical = statistics.median(ratios.values())
    scatter = _MAD_TO_DEVIATION * statistics.median(abs(ratio - typical) for ratio in ratios.values())
    stages = collections.defaultdict(list)
    for key in ratios:
        stages[key[:2]].append(key)
    for (stage, target), keys in stages.items():
        # One run that is slower throughout may just have shared its machine.
        load = 0.0
        if any(len(now[key]) == 1 for key in keys):
            load = max(typical, 0)
        noise = math.exp(load) * max(_LEAST_RATIO, math.exp(_DEVIATIONS * scatter))
        ratio = math.exp(statistics.median_low(ratios[key] for key in keys))
        loss = sum(timed[key][0] - timed[key][1] for key in keys)
        is_clear = len(keys) >= _CASES_PER_STAGE and ratio > noise and loss >= _LEAST_LOSS
        if is_clear and not summary.is_stand_in(target):
            yield Slowdown(summary, against, stage, target, ratio, noise)
