"""``harness bisect``: its steps."""

from __future__ import annotations

import dataclasses
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidName, canonicalize_name

from harness.common.errors import BadInput, NotRun
from harness.common.known.catalogue import catalogue
from harness.common.output import printable
from harness.runner.request import RunRequest
from harness.runner.selection import choose_stacks
from harness.runner.validation import compile_pattern
from harness.stacks.spec import Spec, checked_requirement
from harness.triage.bisect.answer import Answer
from harness.triage.bisect.judges import FailureJudge, Inconclusive, Judge, MetricJudge
from harness.triage.bisect.line import Searcher
from harness.triage.bisect.output import BisectOutput
from harness.triage.bisect.searches import Bisector
from harness.triage.bisect.trial_runner import TrialRunner


@dataclass(frozen=True)
class Ends:
    package: str | None
    good: str | None
    bad: str | None
    good_env: Path | None
    bad_env: Path | None
    stacks: tuple[str, ...]
    matrix: Path | None

    def validate(self, request: RunRequest, match: str | None, metric: str | None) -> None:
        kinds = (self.package or self.good or self.bad, self.good_env or self.bad_env, self.stacks)
        faults = {
            "say what to search: --package P --good V --bad V, --good DATE --bad DATE, --good-env FILE --bad-env FILE, "
            "or several --stack, and only one of these": sum(map(bool, kinds)) != 1,
            "--bad is missing": kinds[0] and not self.bad,
            "--good-env and --bad-env go together": bool(self.good_env) != bool(self.bad_env),
            "give at least two stacks, from a good one to a bad one": len(set(self.stacks)) == 1,
            "say what to run: --case ID, or -- COMMAND": not (request.command or request.case_ids),
            "--metric reads a command's output, and goes with neither --case nor --match": metric
            and (match or not request.command),
            "--metric needs --good, to compare with": metric and kinds[0] and not self.good,
        }
        for message in (message for message, applies in faults.items() if applies):
            raise BadInput(message)


@dataclass(frozen=True)
class Options:
    python: str | None
    requirements: tuple[str, ...]
    match: str | None
    metric: str | None
    find_fix: bool
    override: bool
    repeats: int
    cache_gigabytes: float
    fresh: bool


def _say(message: str) -> None:
    print(printable(" ".join(message.split())), file=sys.stderr, flush=True)


def search(ends: Ends, request: RunRequest, options: Options) -> BisectOutput:
    if request.case_ids and request.case_ids[0] in catalogue():
        request = dataclasses.replace(request, case_ids=(), keyword=request.case_ids[0])
    match, metric = compile_pattern(options.match), compile_pattern(options.metric, "--metric")
    python = Spec.inline(f"python={options.python}").python if options.python else None
    requirements = tuple(checked_requirement(text, Path.cwd()) for text in options.requirements)
    if not request.command and ends.bad:
        requirements += ("numpy",)  # the cases need it, and it must be of the release's own day
    lab = TrialRunner(request, ends, options.cache_gigabytes * 1e9, _say, fresh=options.fresh)
    judge: Judge = FailureJudge(lab, _say, options.repeats, match)
    judge = MetricJudge(lab, _say, options.repeats, metric) if metric else judge
    try:
        answer = _answer(
            ends, Bisector(Searcher(judge, _say), python, requirements, options.find_fix, options.override), options
        )
    except Inconclusive as reason:
        answer = Answer(reason=str(reason))
    except NotRun as obstacle:  # the runs so far are kept for another try
        return BisectOutput(Answer(reason=str(obstacle)), judge, lab)
    lab.forget()
    if options.find_fix and answer.culprits and not any(culprit.first_fixed for culprit in answer.culprits):
        answer.remarks.append("No later release that was tried is good.")
    return BisectOutput(answer, judge, lab)


def _answer(ends: Ends, search: Bisector, options: Options) -> Answer:
    if ends.stacks:
        return search.stacks(
            [chosen.source for chosen in choose_stacks(ends.stacks, ends.matrix, options.requirements)]
        )
    if ends.good_env and ends.bad_env:
        return search.environments(ends.good_env, ends.bad_env)
    assert ends.bad
    if not ends.package:
        return search.dates(ends.good, ends.bad)
    try:
        return search.releases(canonicalize_name(ends.package, validate=True), ends.good, ends.bad)
    except InvalidName:
        raise BadInput(f"--package takes a name alone, not {ends.package!r}") from None
