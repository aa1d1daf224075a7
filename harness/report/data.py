"""``report.json``, which is also what ``--json`` prints."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from harness.records.result import Result
from harness.records.target import Target
from harness.report.summary import Summary

FORMAT = 1


def as_json(summaries: Sequence[Summary]) -> dict[str, Any]:
    return {"format": FORMAT, "stacks": [_stack(summary) for summary in summaries]}


def _stack(summary: Summary) -> dict[str, Any]:
    run = summary.run
    header = dataclasses.asdict(run.header)
    return {
        "name": header.pop("name"),
        "verdict": run.verdict,
        "reason": run.reason,
        "targets_covered": run.targets_covered,
        "probes_only": run.probes_only,
        "ran_on_gpu": run.ran_on_gpu,
        "stages_not_run": run.stages_not_run,
        **dataclasses.asdict(run.environment),
        **header,
        "results": [_result(summary, result) for result in run.results],
    }


def _result(summary: Summary, result: Result) -> dict[str, Any]:
    fields = result.to_json()
    always = ("case", "kind", "stage", "target", "status", "reason", "known")
    return {
        **{key: value for key, value in fields.items() if value or key in always},
        "stand_in": Target.named(result.target).is_stand_in,
        **({"rerun": summary.rerun(result)} if result.signature else {}),
    }
