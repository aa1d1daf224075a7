"""Holds what a search found, and writes it as lines, as JSON, and as Markdown for a bug report."""

from __future__ import annotations

import dataclasses
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.commands.bisect.ends import Ends, Inconclusive
from harness.commands.bisect.installer import Step
from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.searcher import Boundary
from harness.commands.search.boundary import CONFIDENCE
from harness.common.errors import FAILED, FINE
from harness.common.known.catalogue import Issue, catalogue, linked
from harness.common.packages import PackageChange
from harness.common.records.result import Result
from harness.common.records.signature import Signature
from harness.common.redaction import redact
from harness.report.markdown_text import code_block
from harness.runner.subject import Cases
from harness.stacks.resolving.torch_builds import backend_options

_MOST_SIGNATURES, _MOST_LINES = 10, 15
_TRACEBACK_LINE = re.compile(r"\s|Traceback \(most|During handling of|The above exception was")


@dataclass
class Culprit:
    package: str
    last_good: str | None = None
    first_bad: str | None = None
    last_bad: str | None = None
    first_fixed: str | None = None
    dates: dict[str, str] = field(default_factory=dict)
    """The day of each release, by version."""
    untestable: dict[str, str] = field(default_factory=dict)
    """Releases that hide a boundary, each with the reason. The versions beside them then bound a range."""
    moves_with: list[str] = field(default_factory=list)
    confidence: float | None = None
    failure_rate: float | None = None
    yanked: list[str] = field(default_factory=list)
    """Those of the named releases that their authors have withdrawn from the index."""

    def add(self, boundary: Boundary, *, is_fix: bool = False) -> Culprit:
        if is_fix:
            self.last_bad, self.first_fixed = boundary.bad.label, boundary.good.label
        else:
            self.last_good, self.first_bad = boundary.good.label, boundary.bad.label
        for side in (boundary.good, boundary.bad):
            if side.date:
                self.dates[side.label] = side.date
            if side.yanked and side.label not in self.yanked:
                self.yanked.append(side.label)
        self.untestable.update(boundary.hidden)
        self.confidence = round(min(self.confidence or 1, boundary.estimate.confidence), 4)
        self.failure_rate = self.failure_rate or round(boundary.estimate.failure_rate, 2)
        return self

    @property
    def is_exact(self) -> bool:
        return not self.untestable and (self.confidence or 1) >= CONFIDENCE

    def __str__(self) -> str:
        labels = {"last good": self.last_good, "first bad": self.first_bad}
        if self.last_bad != self.first_bad:
            labels["last bad"] = self.last_bad
        labels["first fixed" if self.is_exact else "fixed by"] = self.first_fixed
        parts = [f"{label} {self._described(version)}" for label, version in labels.items() if version]
        return f"{self.package}: {', '.join(parts)}"

    def _described(self, version: str) -> str:
        notes = []
        if version in self.dates:
            notes.append(self.dates[version])
        if version in self.yanked:
            notes.append("yanked")
        if not notes:
            return version
        return f"{version} ({', '.join(notes)})"


@dataclass
class Answer:
    culprits: list[Culprit] = field(default_factory=list)
    good: Step | None = None
    bad: Step | None = None
    """The two sides of the boundary."""
    remarks: list[str] = field(default_factory=list)
    reason: str | None = None
    """Why there is no answer."""

    @classmethod
    def of(cls, inconclusive: Inconclusive) -> Answer:
        """Give the reason, and what was printed beside the tracebacks, which often has the cause."""
        reason = str(inconclusive)
        said = [line for line in inconclusive.log.splitlines() if line and not _TRACEBACK_LINE.match(line)]
        earlier = [line[:300] for line in dict.fromkeys(said) if line[:100] not in reason][-_MOST_LINES:]
        if not earlier:
            return cls(reason=reason)
        return cls(reason=reason, remarks=["\n  ".join(["That run also printed:", *earlier])])

    @property
    def is_found(self) -> bool:
        return bool(self.culprits) and all(culprit.is_exact for culprit in self.culprits)

    @property
    def changes(self) -> list[PackageChange]:
        if isinstance(self.good, LockedEnv) and isinstance(self.bad, LockedEnv):
            return self.good.changes_to(self.bad)
        return []


@dataclass(frozen=True)
class BisectOutput:
    answer: Answer
    ends: Ends
    report: Path | None = None
    """Where :meth:`markdown` was written."""

    @property
    def exit_code(self) -> int:
        return FINE if self.answer.is_found else FAILED

    @property
    def tests(self) -> list[str]:
        if not self.answer.bad:
            return []
        return self.ends.failed_tests(self.answer.bad)

    @property
    def failures(self) -> list[Result]:
        """The bad end's failures. Of a suite, only those of the tests that begin to fail at the boundary."""
        tests = set(self.tests)
        return [failure for failure in self.ends.failures if not tests or failure.case in tests]

    @property
    def signatures(self) -> list[Signature]:
        return list(dict.fromkeys(failure.signature for failure in self.failures if failure.signature))

    @property
    def issue(self) -> Issue | None:
        return next(filter(None, (catalogue().get(linked(failure).known or "") for failure in self.failures)), None)

    @property
    def commands(self) -> dict[str, str]:
        sides = {"good": self.answer.good, "bad": self.answer.bad}
        return {side: redact(self._command(side, step)) for side, step in sides.items() if step}

    def _command(self, side: str, step: Step) -> str:
        subject = self.ends.sampler.subject
        arguments = [*subject.setting(), *subject.selection()]
        if not isinstance(step, LockedEnv):
            return shlex.join(["harness", "run", f"--stack={step.name}", *arguments])
        lock = self.ends.sampler.installer.as_installed(step).lock
        make, start = ["uv", "venv", "--python", step.python.series, side], f". {side}/bin/activate &&"
        if lock.conda_pins:
            channels = [f"--channel={channel}" for channel in lock.channels]
            make = ["conda", "create", "--yes", "--prefix", f"./{side}", *channels, *map(str, lock.conda_pins)]
            start = f"conda run --prefix ./{side}"
        steps = [shlex.join(make)]
        if lock.wheel_pins:
            pins = [pin.requirement for pin in lock.wheel_pins] + backend_options(lock.torch_backend)
            steps.append(shlex.join(["uv", "pip", "install", "--python", side, "--no-deps", *pins]))
        if isinstance(subject, Cases):
            return " && ".join([*steps, shlex.join(["harness", "run", f"--stack=./{side}", "--strict", *arguments])])
        words = " ".join(map(_quoted_with_tmp, subject.words))
        return " && ".join([*steps, f"({start} {words})"])

    def lines(self) -> Iterator[str]:
        yield from self._answer_lines()
        if self.report:
            sampler = self.ends.sampler
            cost = f"{len(sampler.installer.stacks)} stacks, {sampler.experiment.log.new_runs} runs"
            yield f"{cost}. For a bug report: {self.report}"

    def _answer_lines(self) -> Iterator[str]:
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
        yield from (f"Signature: {signature}" for signature in self.signatures[:_MOST_SIGNATURES])
        if issue := self.issue:
            yield f"Known issue {issue.id}: {issue.title}. {issue.workaround}"

    def markdown(self) -> str:
        """Write the text for a bug report. Every line goes in a block, so that no message is read as Markdown."""
        blocks = {"### Bisected": "\n".join(self._answer_lines())}
        blocks.update({f"The {side} side:": command for side, command in self.commands.items()})
        if self.failures and self.failures[0].log:
            blocks["The bad end fails with:"] = self.failures[0].log[-3000:]
        return "\n".join(f"{heading}\n\n{code_block(text, len(text))}\n" for heading, text in blocks.items())

    def to_json(self) -> dict[str, Any]:
        sampler = self.ends.sampler
        return {
            "outcome": "found" if self.answer.is_found else "inconclusive",
            "reason": self.answer.reason,
            "culprits": [dataclasses.asdict(culprit) for culprit in self.answer.culprits],
            "changes": [dataclasses.asdict(change) for change in self.answer.changes],
            "remarks": self.answer.remarks,
            "signatures": [dataclasses.asdict(signature) for signature in self.signatures],
            "tests": self.tests,
            "known": self.issue.id if self.issue else None,
            "commands": self.commands,
            "markdown": self.markdown(),
            "stacks_built": len(sampler.installer.stacks),
            "stacks_confirming": sampler.mixtures,
            "runs": sampler.experiment.log.new_runs,
        }


def _quoted_with_tmp(word: str) -> str:
    """Quote a word for a shell, with a fresh folder in place of each ``{tmp}``."""
    if "{tmp}" not in word:
        return shlex.quote(word)
    return '"$(mktemp -d)"'.join(shlex.quote(part) if part else "" for part in word.split("{tmp}"))
