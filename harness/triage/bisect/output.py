"""The answer as lines, as JSON, and as Markdown for a bug report."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.common.known.catalogue import Issue, catalogue, linked
from harness.report.markdown_text import code_block
from harness.stacks.spec import without_credentials
from harness.stacks.torch_builds import backend_options
from harness.triage.bisect.answer import Answer
from harness.triage.bisect.judges import Judge, MetricJudge
from harness.triage.bisect.locked_env import LockedEnv
from harness.triage.bisect.trial_runner import Step, TrialRunner


@dataclass(frozen=True)
class BisectOutput:
    answer: Answer
    judge: Judge
    lab: TrialRunner

    @property
    def issue(self) -> Issue | None:
        return next(filter(None, (catalogue().get(linked(one).known or "") for one in self.judge.failures)), None)

    @property
    def commands(self) -> dict[str, str]:
        sides = {"good": self.answer.good, "bad": self.answer.bad}
        return {side: without_credentials(self._command(side, step)) for side, step in sides.items() if step}

    def _command(self, side: str, step: Step) -> str:
        request = self.lab.request
        through_us = [*request.setting(), *request.selection()]
        if not isinstance(step, LockedEnv):
            return shlex.join(["harness", "run", f"--stack={step.name}", *through_us])
        pins = [pin.requirement for pin in step.lock.pins] + backend_options(step.lock.torch_backend)
        make = shlex.join(["uv", "venv", "--python", step.python.series, side])
        fill = shlex.join(["uv", "pip", "install", "--python", side, "--no-deps", *pins])
        if not request.command:
            return f"{make} && {fill} && {shlex.join(['harness', 'run', f'--stack=./{side}', '--strict', *through_us])}"
        words = (
            '"$(mktemp -d)"'.join(shlex.quote(part) if part else "" for part in word.split("{tmp}"))
            for word in request.command
        )
        return f"""{make} && {fill} && (. {side}/bin/activate && {" ".join(word or "''" for word in words)})"""

    def lines(self) -> Iterator[str]:
        answer = self.answer
        if answer.reason:
            yield f"Inconclusive: {answer.reason}"
        for culprit in answer.culprits:
            yield str(culprit)
            if culprit.untestable:
                yield "This is a range. The boundary may lie at any of these, which could not be tested."
                yield from (f"{version}: {reason[:300]}" for version, reason in culprit.untestable.items())
            if (culprit.failure_rate or 1) < 1:
                rate, confidence = culprit.failure_rate, culprit.confidence
                yield f"The failure is flaky: it showed in {rate:.0%} of bad runs. Confidence: {confidence:.1%}."
            if culprit.moves_with:
                yield f"These have to move with it: {', '.join(culprit.moves_with)}."
        if answer.changes:
            yield f"From the good lock to the bad: {'; '.join(map(str, answer.changes))}."
        yield from answer.remarks
        yield from (f"Signature: {failure.signature}" for failure in self.judge.failures)
        if isinstance(self.judge, MetricJudge) and answer.culprits:
            yield f"Metric: {self.judge.summary}."
        if issue := self.issue:
            yield f"Known issue {issue.id}: {issue.title}. {issue.workaround}"

    def markdown(self) -> str:
        """Every line goes in a block, so that no message is read as Markdown."""
        blocks = {"### Bisected": "\n".join(self.lines())}
        blocks.update({f"The {side} side:": command for side, command in self.commands.items()})
        if self.judge.failures and self.judge.failures[0].log:
            blocks["The bad end fails with:"] = self.judge.failures[0].log[-3000:]
        return "\n".join(f"{heading}\n\n{code_block(text, len(text))}\n" for heading, text in blocks.items())

    def to_json(self) -> dict[str, Any]:
        return {
            **self.answer.to_json(),
            "signatures": [dataclasses.asdict(one.signature) for one in self.judge.failures if one.signature],
            "known": self.issue.id if self.issue else None,
            "commands": self.commands,
            "markdown": self.markdown(),
            "stacks_built": len(self.lab.stacks),
            "stacks_confirming": self.judge.mixtures,
            "runs": self.lab.run_count,
        }
