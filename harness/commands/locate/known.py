"""Finds the catalogued bugs that a stack has in an operation that has gone wrong."""

from __future__ import annotations

import re
from collections.abc import Sequence

from harness.common.known.catalogue import Issue, catalogue
from harness.common.records.finding import EAGER
from harness.common.records.result import AFFECTED
from harness.common.records.trace import OpCall
from harness.runner.subject import Cases
from harness.runner.trial import run_trial
from harness.stacks.stack import Stack

_DECORATIONS = re.compile(r"^(aten|torch|Tensor)\.|\.\w+$|native|_backward(_data)?|_for_cpu|\dd(?![a-z])|_")


def _plain_name(op: str) -> str:
    """Strip a name down, so that ``aten.native_batch_norm.default`` and ``BatchNorm1d`` become the same."""
    return _DECORATIONS.sub("", op).lower()


def issues_in(op: str) -> list[Issue]:
    issues = (issue for issue in catalogue().values() if issue.mode == EAGER)
    return [issue for issue in issues if _plain_name(op) in map(_plain_name, issue.ops)]


def known_issues(stack: Stack, inject: str | None, findings: Sequence[OpCall]) -> dict[str, list[Issue]]:
    """Run the probes of the issues in these operations, and give by operation those that show on this stack."""
    suspects = {call.op: issues_in(call.op) for call in findings}
    ids = {issue.id for issues in suspects.values() for issue in issues}
    if not ids:
        return {}
    probing = Cases(("cpu",), keyword=" or ".join(sorted(ids)), inject=inject)
    affected = {result.known for result in run_trial(stack, probing).results if result.status == AFFECTED}
    return {op: [issue for issue in issues if issue.id in affected] for op, issues in suspects.items()}
