"""The newest stacks that work."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass

from harness.records.result import PASS
from harness.records.stack import BROKEN, WORKS
from harness.records.target import Target
from harness.report.install import install_command
from harness.report.summary import Summary
from harness.report.words import listed


@dataclass(frozen=True)
class Pick:
    summary: Summary
    gpu: str
    """The model that it was shown on; empty for the CPU."""
    with_k2: bool
    remarks: Sequence[str]

    @property
    def heading(self) -> str:
        return f"Newest that works {'with k2 ' if self.with_k2 else ''}on {self.gpu or 'a CPU'}"

    @property
    def install(self) -> str | None:
        return install_command(self.summary.run)


def _ran_k2(summary: Summary, on_gpu: bool) -> bool:
    names = {result.target for result in summary.checks if result.status == PASS and result.stage.startswith("k2-")}
    return any(target.is_gpu == on_gpu and not target.is_stand_in for target in map(Target.named, names))


def picks(summaries: Sequence[Summary]) -> list[Pick]:
    """For each GPU model and for the CPU: the newest, and the newest on which k2 ran there.

    A stack with caveats is picked only where none is free of them.
    """
    by_gpu = collections.defaultdict(list)
    for summary in summaries:
        if summary.can_be_recommended:
            by_gpu[summary.gpus if summary.run.ran_on_gpu else ""].append(summary)
    found = []
    for gpu in sorted(by_gpu, key=lambda name: (not name, name)):
        for_k2 = [summary for summary in by_gpu[gpu] if _ran_k2(summary, bool(gpu))]
        chosen: list[Summary] = []
        for candidates in filter(None, (by_gpu[gpu], for_k2)):
            best = max(candidates, key=lambda one: (one.status == WORKS, one.recency))
            if not any(best is one for one in chosen):
                chosen.append(best)
                with_k2 = any(best is one for one in for_k2)
                found.append(Pick(best, gpu, with_k2, _remarks(best, with_k2, candidates, summaries)))
    return found


def _remarks(best: Summary, with_k2: bool, candidates: Sequence[Summary], everything: Sequence[Summary]) -> list[str]:
    packages = best.run.environment.packages
    same = [one for one in everything if packages and one.run.environment.packages == packages]
    lists = {
        "Caveats": best.caveats,
        "The same packages are broken in": [
            one.title for one in same if one.status == BROKEN and not one.run.header.injected
        ],
        "Newer, with caveats": [one.title for one in candidates if one.recency[:1] > best.recency[:1]],
    }
    remarks = [f"{what}: {listed(names)}." for what, names in lists.items() if names]
    differences = ["It was rebuilt from a file, and differs from the original."] if best.run.header.differences else []
    return [*([] if with_k2 else ["k2 did not run on it."]), *remarks, *differences]
