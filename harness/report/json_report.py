"""Builds ``report.json``, which is also what ``--json`` prints."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from harness.common.records.finding import Finding
from harness.common.records.result import AFFECTED, NOT_AFFECTED, SUITE, Result
from harness.report.differences import Difference, differences
from harness.report.frameworks import FrameworkOnStack, frameworks_on
from harness.report.gate import Gate
from harness.report.history import Onset
from harness.report.known import IssueEvidence
from harness.report.overview import Overview
from harness.report.summary import Summary
from harness.report.usage import MemoryGrowth, Slowdown

FORMAT = 1
_ALWAYS = frozenset({"case", "kind", "stage", "target", "status", "reason", "known"})


def as_json(summaries: Sequence[Summary]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "stacks": [_stack(summary) for summary in summaries],
        "differences": list(map(_difference, differences(summaries))),
        "frameworks": list(map(_framework, frameworks_on(summaries))),
    }


def overview_as_json(overview: Overview) -> dict[str, Any]:
    """Build the whole report. Outside ``stacks``, a stack goes by its ``title``."""
    return {
        **as_json(overview.summaries),
        "warnings": overview.warnings,
        "recommended": [
            {"stack": pick.summary.title, "gpu": pick.gpu or None, "k2": pick.with_k2, "install": pick.install}
            for pick in overview.picks
        ],
        "tables": list(map(dataclasses.asdict, overview.tables)),
        "history": list(map(_onset, overview.history)),
        "known": [_issue(evidence) for evidence in overview.known_issues],
        "slowdowns": list(map(_slowdown, overview.slowdowns)),
        "memory_growth": list(map(_memory_growth, overview.memory_growth)),
        "gate": overview.gate and _gate(overview.gate),
    }


def _onset(onset: Onset) -> dict[str, Any]:
    result = onset.after[1]
    return {
        "stack": onset.stack,
        "case": result.case,
        "target": result.target,
        "last_good": onset.days[0],
        "since": onset.days[1],
        "seconds": onset.seconds,
        "changes": onset.changes,
    }


def _slowdown(slowdown: Slowdown) -> dict[str, Any]:
    return {
        "stack": slowdown.summary.title,
        "against": slowdown.against,
        "stage": slowdown.stage,
        "target": slowdown.target,
        "ratio": round(slowdown.ratio, 2),
        "noise": round(slowdown.noise, 2),
    }


def _memory_growth(growth: MemoryGrowth) -> dict[str, Any]:
    return {"stack": growth.summary.title, **{key: value for key, value in vars(growth).items() if key != "summary"}}


def _difference(difference: Difference) -> dict[str, Any]:
    outcomes = [
        {
            "status": outcome.result.status,
            "reason": outcome.result.reason,
            "stacks": [summary.title for summary in outcome.summaries],
        }
        for outcome in difference.outcomes
    ]
    return {"case": difference.case, "outcomes": outcomes}


def _framework(tested: FrameworkOnStack) -> dict[str, Any]:
    return {
        "name": tested.name,
        "package": tested.framework.distribution,
        "release": tested.release,
        "stack": tested.summary.title,
        "verdict": tested.status,
        "limit": tested.summary.limit or None,
        "reason": tested.reason,
        "targets_covered": tested.targets_covered,
        "stages_not_run": tested.stages_not_run,
        "changes": tested.changes,
    }


def _issue(evidence: IssueEvidence) -> dict[str, Any]:
    return {
        "id": evidence.issue.id,
        "status": evidence.status,
        "good": evidence.versions(NOT_AFFECTED),
        "affected": evidence.versions(AFFECTED),
        "not_run": evidence.reasons_not_run,
    }


def _gate(gate: Gate) -> dict[str, Any]:
    kinds: dict[str, list[dict[str, Any]]] = {kind: [] for kind in gate.counts}
    for change in gate.changes:
        now, before = change.now, change.before
        kinds[change.kind].append(
            {
                "stack": change.summary.title,
                "case": now.case,
                "target": now.target,
                "stand_in": change.summary.is_stand_in(now.target),
                "before": before and before.status,
                "status": now.status,
                "reason": change.accepted or now.reason,
                "new_signature": bool(change.earlier_failure),
            }
        )
    packages = [
        {"stack": summary.title, "name": change.package, "before": change.before, "after": change.after}
        for summary, own in gate.package_changes
        for change in own
    ]
    lists = {kind.replace(" ", "_"): own for kind, own in kinds.items()}
    return {"exit_code": gate.exit_code, "stale": gate.stale, "packages": packages, **lists}


def _stack(summary: Summary) -> dict[str, Any]:
    run = summary.run
    header = dataclasses.asdict(run.header)
    return {
        "name": header.pop("name"),
        "title": summary.title,
        "verdict": summary.status,
        "limit": summary.limit or None,
        "scope": summary.scope or None,
        "notes": summary.notes,
        "reason": run.reason,
        "targets_covered": run.targets_covered,
        "probes_only": run.probes_only,
        "ran_on_gpu": summary.ran_on_gpu,
        "stand_in_gpu": summary.has_stand_in_gpu,
        "stages_not_run": run.stages_not_run,
        "stages_on_cpu_only": summary.stages_on_cpu_only,
        **dataclasses.asdict(run.environment),
        **header,
        "findings": [_finding(summary, finding) for finding in summary.findings],
        "results": [_result(summary, result) for result in summary.run.results],
    }


def _finding(summary: Summary, finding: Finding) -> dict[str, Any]:
    fields = {key: getattr(finding, key) for key in ("id", "ops", "mode", "target", "summary", "script", "known")}
    return {**fields, "silent": finding.is_silent, "stand_in": summary.is_stand_in(finding.target)}


def _result(summary: Summary, result: Result) -> dict[str, Any]:
    fields = {key: value for key, value in result.to_json().items() if value or key in _ALWAYS}
    if result.findings:
        fields["findings"] = [finding.id for finding in result.findings]
    fields["stand_in"] = summary.is_stand_in(result.target)
    if result.signature or result.stage == SUITE:
        fields["rerun"] = summary.rerun(result)
    return fields
