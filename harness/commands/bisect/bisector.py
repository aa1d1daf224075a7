"""Runs each kind of search: a package's releases, two dates, two environments, or a list of stacks."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import functools
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.bisect.answer import Answer, BisectOutput, Culprit
from harness.commands.bisect.blame import add_fix, blame, candidates, causes_between, explain, search_line
from harness.commands.bisect.cost import announce, as_cpu_builds, may_need_gpu
from harness.commands.bisect.ends import BadEndPasses, Ends, FailureEnds, Inconclusive
from harness.commands.bisect.installer import Installer
from harness.commands.bisect.kept_state import state_hint
from harness.commands.bisect.locked_env import LockedEnv, Resolver
from harness.commands.bisect.metric import Metric, MetricEnds
from harness.commands.bisect.releases import Release, position, releases_of
from harness.commands.bisect.sampler import Sampler
from harness.commands.bisect.searcher import BisectCandidate, Searcher
from harness.common.errors import BadInput, NotRun
from harness.common.files import keep_earlier, replace_file
from harness.common.known.catalogue import catalogue
from harness.common.output import listed
from harness.common.packages import canonical
from harness.common.records.signature import Varied
from harness.runner.experiment import Experiment
from harness.runner.resume_log import ResumeLog
from harness.runner.selection import choose_stacks
from harness.runner.sources import hash_for_search
from harness.runner.subject import Cases, Command, Subject
from harness.runner.symptom import MatchingFailure, SameFailure, Symptom
from harness.runner.validation import check_results_folder, check_subject, compile_pattern
from harness.stacks.files.reading import read_stack
from harness.stacks.prepare import Say, Source, rebuilt
from harness.stacks.resolving.pythons import nearest_first, python_series
from harness.stacks.spec import Spec, checked_requirement, names_of
from harness.stacks.uv.command import Unreachable

_OUR_PYTHON = "{}.{}".format(*sys.version_info)
_WEEKS_BACK = 520
_TOLERANCE = 1e-3
"""This is above float32's rounding, and above one unit in the last place of a number printed with four digits."""


@dataclass(frozen=True)
class BisectOptions:
    """What to search and how, under the names of the command's options."""

    package: str | None
    good: str | None
    bad: str | None
    good_env: Path | None
    bad_env: Path | None
    stacks: tuple[str, ...]
    matrix: Path | None
    python: str | None
    requirements: tuple[str, ...]
    match: str | None
    metric: str | None
    tolerance: float | None
    find_fix: bool
    override: bool
    repeats: int
    cache_gigabytes: float | None
    fresh: bool
    out: Path
    channel: str | None = None

    def validate(self, subject: Subject) -> None:
        by_version = self.package or self.good or self.bad
        if sum(map(bool, (by_version, self.good_env or self.bad_env, self.stacks))) != 1:
            raise BadInput(
                "say what to search: --package P --good V --bad V, --good DATE --bad DATE, "
                "--good-env FILE --bad-env FILE, or several --stack, and only one of these"
            )
        if by_version and not self.bad:
            raise BadInput("--bad is missing")
        if self.channel and not by_version:
            raise BadInput("--channel goes with --package or with dates; a file or a stack names its own channels")
        if self.channel and self.override:
            raise BadInput("--override does not go with --channel: a conda build loads only beside what it names")
        if bool(self.good_env) != bool(self.bad_env):
            raise BadInput("--good-env and --bad-env go together")
        if len(set(self.stacks)) == 1:
            raise BadInput("give at least two stacks, from a good one to a bad one")
        if isinstance(subject, Cases) and not subject.ids:
            raise BadInput("say what to run: --case ID, or -- COMMAND")
        if self.metric and (self.match or not isinstance(subject, Command)):
            raise BadInput("--metric reads a command's output, and goes with neither --case nor --match")
        if self.metric and by_version and not self.good:
            raise BadInput("--metric needs --good, to compare with")
        if self.tolerance is not None and not (self.metric and 0 <= self.tolerance < 1):
            raise BadInput("--tolerance goes with --metric, and is a fraction below 1, such as 0.05")
        check_subject(subject)
        check_results_folder(self.out)


def bisect(subject: Subject, options: BisectOptions, say: Say) -> BisectOutput:
    """Run the search that the options ask for, going on from an interrupted one if there is one."""
    options.validate(subject)
    if isinstance(subject, Cases) and subject.ids[0] in catalogue():
        subject = dataclasses.replace(subject, ids=(), keyword=subject.ids[0])
    ends = _ends_for(subject, options, say)
    started = time.time()
    try:
        answer = Bisector(Searcher(ends), options).search()
        if answer.good and answer.bad:
            answer.remarks += ends.describe_boundary(answer.good, answer.bad)
    except Inconclusive as reason:
        answer = Answer.of(reason)
    except NotRun as obstacle:  # the runs so far are kept for another try
        return BisectOutput(Answer(reason=str(obstacle)), ends)
    ends.sampler.experiment.log.discard()
    answer.remarks += _closing_remarks(answer, ends.sampler, options, started)
    if not answer.culprits:
        return BisectOutput(answer, ends)
    report = options.out / "bisect.md"
    output = BisectOutput(answer, ends, report)
    keep_earlier(report)
    replace_file(report, output.markdown().encode())
    return output


def _ends_for(subject: Subject, options: BisectOptions, say: Say) -> Ends:
    """Set up the experiment, and what checks its two ends."""
    symptom: Symptom = SameFailure(varied=Varied.HISTORY)
    if match := compile_pattern(options.match):
        symptom = MatchingFailure(match)
    if metric := compile_pattern(options.metric, "--metric"):
        symptom = Metric(metric)
    span = options.package, options.good, options.bad, options.good_env, options.bad_env, options.stacks, options.matrix
    path = ResumeLog.path_in_cache([subject, span, bool(metric), Path.cwd()], say)
    log = ResumeLog.open(path, hash_for_search(subject), say, fresh=options.fresh, keep_output=bool(metric))
    limit = options.cache_gigabytes and options.cache_gigabytes * 1e9
    installer = Installer(limit, say, with_tools=isinstance(subject, Cases))
    sampler = Sampler(Experiment(subject, symptom, log), installer, say)
    if metric:
        return MetricEnds(sampler, _TOLERANCE if options.tolerance is None else options.tolerance)
    return FailureEnds(sampler, options.repeats)


def _closing_remarks(answer: Answer, sampler: Sampler, options: BisectOptions, started: float) -> list[str]:
    remarks = []
    if options.find_fix and answer.culprits and not any(culprit.first_fixed for culprit in answer.culprits):
        remarks.append("No later release that was tried is good.")
    for need, versions in sampler.installer.supplied.items():
        importer = f"{need.importer} {listed(versions, 10)}"
        remarks.append(f"{need.package} was added beside {importer}, where it is imported but not required.")
    is_unsteady = sampler.failure_rate < 1
    is_doubtful = sampler.experiment.log.new_runs > 1 and (is_unsteady or answer.reason)
    if is_doubtful and (hint := state_hint(sampler.subject, options.out, started, is_unsteady=is_unsteady)):
        remarks.append(hint)
    return remarks


class Bisector:
    def __init__(self, searcher: Searcher, options: BisectOptions) -> None:
        self.searcher, self.ends, self.options = searcher, searcher.ends, options
        self.python = options.python and Spec.inline(f"python={options.python}").python
        self.channels = (
            Spec.from_table("", {"channel": options.channel}, Path.cwd()).channels if options.channel else ()
        )
        self.is_on_cpu = not may_need_gpu(searcher.sampler.subject)
        self.requirements = tuple(checked_requirement(text, Path.cwd()) for text in options.requirements)
        if options.bad and isinstance(searcher.sampler.subject, Cases):
            self.requirements += ("numpy",)  # the cases need it, and it must be of the release's own day

    def search(self) -> Answer:
        options = self.options
        if options.good_env and options.bad_env:
            return self.environments(options.good_env, options.bad_env)
        if not options.bad:
            return self.stacks(
                [job.source for job in choose_stacks(options.stacks, options.matrix, options.requirements)]
            )
        if not options.package:
            return self.dates(options.good, options.bad)
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", options.package):
            raise BadInput(f"--package takes a name alone, not {options.package!r}")
        return self.releases(canonical(options.package), options.good, options.bad)

    def releases(self, package: str, good: str | None, bad: str) -> Answer:
        """Search a package's releases: of torch the CPU builds, unless the failure may need a GPU or is not in them."""
        releases = releases_of(package, [end for end in (good, bad) if end], self.channels)
        end = position(releases, package, bad)
        start = position(releases, package, good) if good else None
        if start == end:
            raise BadInput(f"--good and --bad are the same release of {package}")
        takes_any_build = not (self.channels or releases[end].build or "k2" in names_of(self.requirements))
        if package == "torch" and takes_any_build and self.is_on_cpu and start is not None:
            with contextlib.suppress(BadEndPasses):
                if builds := as_cpu_builds(releases, [start, end]):
                    self.searcher.say("no GPU is used, so torch's CPU builds are tried first")
                    return self._among(builds, start, end)
        return self._among(releases, start, end)

    def _resolver(self, python: str) -> Resolver:
        cuda = "cpu" if self.is_on_cpu else None
        return Resolver(python, self.requirements, force=self.options.override, channel=self.options.channel, cuda=cuda)

    def _among(self, releases: Sequence[Release], start: int | None, end: int) -> Answer:
        package, bad = releases[end].package, releases[end].version
        resolver = self._resolver(
            self.python or _python_for([releases[end], releases[end if start is None else start]])
        )
        resolver = dataclasses.replace(resolver, since=resolver.earliest_day())
        if start is None:
            start = self._look_back(candidates(releases, resolver.release, {}), end, package)
        try:
            resolver, envs = self._hold_the_rest(resolver, releases[start], releases[end], abs(end - start) + 1)
        except BadEndPasses:
            ends = [resolver.release(releases[index]) for index in (start, end)]
            if len(ends[0].changes_to(ends[1])) < 2:
                raise
            self.searcher.say(f"{package} {bad} passes with the rest held still: trying the packages of its own day")
            return self._between(*ends)
        line = candidates(releases, resolver.release, {start: envs[0], end: envs[1]})
        culprit = Culprit(package)
        boundary = search_line(self.searcher, culprit, line, start, end, find_fix=False)
        before, after = boundary.good.step, boundary.bad.step
        assert isinstance(before, LockedEnv)
        assert isinstance(after, LockedEnv)

        causes, companions = causes_between(self.searcher, before, after, package)
        if causes not in ([package], []):
            answer = blame(self.searcher, before, after, causes, companions, self.options.find_fix)
            answer.remarks.insert(
                0, f"The failure comes with {package} {boundary.bad.label}, which moves other packages."
            )
            return answer
        culprit.moves_with = [name for name in companions if name != package]
        remarks = []
        if not causes:
            remarks.append(f"It could not be tested apart from {', '.join(culprit.moves_with)}.")
        if self.options.find_fix and start < end:
            add_fix(self.searcher, culprit, line[end:])
        if resolver.force:
            remarks.append(f"Other packages' limits on {package} were overridden.")
        return Answer([culprit], before, after, remarks)

    def _hold_the_rest(
        self, resolver: Resolver, good: Release, bad: Release, count: int
    ) -> tuple[Resolver, tuple[LockedEnv, LockedEnv]]:
        """Pin the other packages as of the older release's date, and check both ends.

        If the good release fails with those pins, retry with the newer release's date, then with today's.
        """
        older, newer = sorted((good, bad), key=lambda release: release.version)
        first: tuple[LockedEnv, LockedEnv, str] | None = None
        for since in dict.fromkeys([resolver.since, max(newer.date or "", resolver.since or ""), None]):
            holding, envs = _resolve_ends(dataclasses.replace(resolver, since=since), older, good, bad)
            if first and envs[0] == first[0]:
                continue
            if not first:
                announce(envs, count, self.searcher.say)
            fault = self.ends.check_good(*envs)
            if not fault:
                self.ends.check_bad(envs[1])
                return holding, envs
            self.searcher.say(f"{good.package} {good.version} is not good beside the packages of its day: {fault}")
            first = first or (*envs, fault)
        assert first
        raise self.ends.refusal(*first)

    def _look_back(self, line: list[BisectCandidate], bad: int, name: str) -> int:
        if not (step := line[bad].step):
            raise Inconclusive(f"the bad end does not install: {line[bad].obstacle}")
        if isinstance(step, LockedEnv):
            announce([step], bad + 1, self.searcher.say)
        if not self.searcher.sampler.subject.timeout:
            self.searcher.say("with no good end to time, nothing counts as a hang unless you pass --timeout")
        self.ends.check_bad(step)
        found = self.searcher.find_good(name, line[bad::-1])
        if found is None:
            raise Inconclusive(f"no good end was found, going back as far as {line[0].label}")
        return bad - found

    def dates(self, good: str | None, bad: str) -> Answer:
        if not self.requirements:
            raise BadInput("a search by date needs the packages to install: add --with REQUIREMENT")
        resolver = self._resolver(self.python or _OUR_PYTHON)
        if good is None:
            days = [str(_day(bad) - datetime.timedelta(weeks=weeks)) for weeks in range(_WEEKS_BACK, -1, -1)]
            line = [BisectCandidate(day, functools.partial(resolver.as_of, day)) for day in days]
            good = days[self._look_back(line, _WEEKS_BACK, "as of")]
        return self._between(resolver.as_of(str(_day(good))), resolver.as_of(str(_day(bad))))

    def environments(self, good: Path, bad: Path) -> Answer:
        envs, remarks = [], []
        for path in (good, bad):
            found = rebuilt(read_stack(str(path)).with_requirements(self.requirements), self.searcher.say, self.python)
            envs.append(LockedEnv(found.python, found.lock))
            remarks += [f"{path} differs as rebuilt. {difference}" for difference in found.differences]
        try:
            answer = self._between(*envs)
        except Inconclusive as reason:
            answer = Answer.of(reason)
        answer.remarks += remarks
        return answer

    def _between(self, good: LockedEnv, bad: LockedEnv) -> Answer:
        if not (changes := good.changes_to(bad)):
            raise Inconclusive("the two ends resolve to the same packages")
        announce([good, bad], len(changes) ** 2 + 1, self.searcher.say)  # as ddmin tries two halves in each round
        self.ends.check(good, bad)
        return explain(self.searcher, good, bad, self.options.find_fix)

    def stacks(self, sources: Sequence[Source]) -> Answer:
        line = [BisectCandidate(source.name, functools.partial(_as_it_is, source)) for source in sources]
        line[0].step, line[-1].step = sources[0], sources[-1]
        self.ends.check(sources[0], sources[-1])
        boundary = self.searcher.find_boundary("stack", line)
        return Answer([Culprit("stack").add(boundary)], boundary.good.step, boundary.bad.step)


def _as_it_is(source: Source) -> Source:
    return source


def _resolve_ends(
    resolver: Resolver, older: Release, good: Release, bad: Release
) -> tuple[Resolver, tuple[LockedEnv, LockedEnv]]:
    """Resolve both ends. If metadata forbids one, force it in, since the user has installed it somehow."""
    try:
        holding = dataclasses.replace(resolver, held=resolver.release(older))
        return holding, (holding.release(good), holding.release(bad))
    except NotRun as obstacle:
        if resolver.force or resolver.channel or isinstance(obstacle, Unreachable):
            raise
    return _resolve_ends(dataclasses.replace(resolver, force=True), older, good, bad)


def _python_for(ends: Sequence[Release]) -> str:
    """Choose the Python nearest to our own that suits both ends, or else the bad end."""
    return max(nearest_first(python_series()), key=lambda series: [end.suits(series) for end in ends])


def _day(text: str) -> datetime.date:
    try:
        return max(datetime.date.fromisoformat(text), datetime.date(1990, 1, 1))  # older than any package
    except ValueError:
        raise BadInput(f"{text!r} is no date such as 2023-11-10; a version needs --package") from None
