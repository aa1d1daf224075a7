"""Finds the stages that got slower between runs that can be compared."""

from __future__ import annotations

import collections
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.common.records.result import PASS
from harness.common.records.target import Target
from harness.report.summary import Summary

_LEAST_RATIO, _LEAST_LOSS, _DEVIATIONS = 1.5, 0.5, 3
_SHORTEST = 0.05
"""Seconds. Times are stored in hundredths."""
_CASES_FOR_NOISE, _CASES_PER_STAGE = 10, 2
_MAD_TO_DEVIATION = 1.4826
Times = dict[tuple[str, str, str], list[float]]
"""By stage, target and case, the seconds of each pass."""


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


def _conditions(summary: Summary) -> str | None:
    """Give a key that is equal where times can be compared: the same machine, work and inputs."""
    header = summary.run.header
    is_known = header.machine.get("cpu") and not summary.label
    return repr([summary.hardware, header.depth, header.seed, header.suite, header.own_files]) if is_known else None


def slowdowns(
    summaries: Sequence[Summary], pairs: Sequence[tuple[Summary | None, Summary | None]] = ()
) -> list[Slowdown]:
    """Compare each stack with its baseline, or else with the next older stack on like hardware."""
    baselines = {id(now): old for now, old in pairs if old}
    found: list[Slowdown] = []
    older: dict[str, tuple[str, Times]] = {}
    for summary in sorted(summaries, key=lambda one: one.recency):
        conditions, old = _conditions(summary), baselines.get(id(summary))
        if not conditions:
            continue
        times = _times(summary)
        if old and _conditions(old) == conditions:
            found += _compare(summary, times, "the baseline", _times(old))
        elif conditions in older and not old:
            found += _compare(summary, times, *older[conditions])
        if times and not summary.limit and summary.run.complete:
            older[conditions] = summary.title, times
    return found


def _times(summary: Summary) -> Times:
    lead, times = summary.run.header, collections.defaultdict(list)
    for run in summary.runs:
        if (run.header.depth, run.header.seed, run.header.suite) == (lead.depth, lead.seed, lead.suite):
            for result in run.finished.values():
                if result.status == PASS:
                    times[result.stage, result.target, result.case].append(result.seconds)
    return times


def _compare(summary: Summary, now: Times, against: str, before: Times) -> Iterator[Slowdown]:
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
        load = 0 if all(len(now[key]) > 1 for key in keys) else max(typical, 0)
        noise = math.exp(load) * max(_LEAST_RATIO, math.exp(_DEVIATIONS * scatter))
        ratio = math.exp(statistics.median_low(ratios[key] for key in keys))
        loss = sum(timed[key][0] - timed[key][1] for key in keys)
        is_clear = len(keys) >= _CASES_PER_STAGE and ratio > noise and loss >= _LEAST_LOSS
        if is_clear and not Target.named(target).is_stand_in:
            yield Slowdown(summary, against, stage, target, ratio, noise)
