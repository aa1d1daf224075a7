"""Checks what ``diff`` is asked to do, does it, and writes its files."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.commands.diff.baseline import FILE_NAME, read_baseline, save_baseline
from harness.commands.diff.blame import blame_growth, blame_script
from harness.commands.diff.checks import ChecksOutput
from harness.commands.diff.findings import compare_findings
from harness.commands.diff.folder import PAGE, RESULTS, ComparisonFolder
from harness.commands.diff.growth import Limits, find_growth, is_comparable
from harness.commands.diff.output import DiffOutput
from harness.commands.diff.page import as_html
from harness.commands.diff.recordings import Gap
from harness.commands.diff.runs import DIFFERENT, EQUAL, Reference, judge, make_reference
from harness.commands.diff.sides import DiffSide, Script, choose_sides
from harness.commands.diff.wrong_operation import find_wrong_operation
from harness.common.errors import FINE, BadInput, NotRun
from harness.common.records.journal import read_runs
from harness.common.redaction import redact_all
from harness.report.expectations import read_expectations
from harness.report.files import run_and_report
from harness.report.reading import read_folders
from harness.report.summary import Summary
from harness.report.terminal import RunOutput
from harness.runner.exit_code import exit_code
from harness.runner.job import StackJob
from harness.runner.request import Progress, RunRequest
from harness.runner.selection import choose_stacks
from harness.runner.subject import Cases
from harness.runner.validation import check_fault, compile_pattern, one_target, validate
from harness.stacks.cache import digest
from harness.stacks.prepare import Say

ProgressOf = Callable[[str], Progress]


@dataclass(frozen=True)
class DiffRequest:
    """What to compare, under the names of the command's options. ``checks`` has those that ``run`` takes too."""

    command: tuple[str, ...]
    checks: Cases
    """A command takes only their targets, timeout and injected fault."""
    out: Path
    stacks: tuple[str, ...]
    matrix: Path | None
    requirements: tuple[str, ...]
    save: Path | None
    baseline: Path | None
    tolerance: float | None
    metrics: tuple[str, ...]
    ignored: tuple[str, ...]
    expectations: Path | None
    blame: bool
    versus: tuple[str, ...]
    limits: Limits

    def validate(self) -> None:
        if self.save and (self.baseline or self.blame or self.expectations or self.tolerance is not None):
            raise BadInput("--save only records: it goes with none of --baseline, --blame, --tolerance, --expectations")
        if self.command and (self.checks.keyword or self.expectations):
            raise BadInput("-k and --expectations are for our checks, which a command replaces")
        if not self.command and (self.metrics or self.ignored or self.tolerance is not None):
            raise BadInput("--metric, --ignore and --tolerance need a command, after --")
        needs_two_runs = self.versus or self.limits != Limits()
        if needs_two_runs and (self.save or self.baseline or not self.command):
            raise BadInput(
                "--versus, --max-slowdown and --max-memory need a command after --, and run both sides now: "
                "they go with neither --save nor --baseline"
            )
        if self.blame and self.versus:
            raise BadInput("--blame bisects packages under one command, so it does not go with --versus")
        if self.blame and not (self.baseline or self.stacks[1:]):
            raise BadInput("--blame bisects packages, so it needs two of --stack, or a --baseline")
        ours = (self.out / RESULTS).resolve()
        for folder in filter(None, (self.save, self.baseline)):
            if folder.resolve().is_relative_to(ours):
                raise BadInput(f"{folder} is inside {self.out / RESULTS}, which each run replaces in part")
        check_fault(self.checks.inject)

    @property
    def side_count(self) -> int:
        """How many sides run now. A baseline, saved or read, stands for the other."""
        if self.save or self.baseline:
            return 1
        return 2

    def job(self, stack: str) -> StackJob:
        return choose_stacks([stack], self.matrix, self.requirements)[0]

    def begin(self) -> ComparisonFolder:
        """Make this comparison's folder. To run it again with another tolerance, or more ignored, is to replace it."""
        checks = self.checks
        sides = self.stacks, self.matrix, self.requirements, checks.targets, self.baseline, checks.inject
        subject = redact_all([self.command, self.versus]), self.metrics, checks.keyword, checks.depth
        folder = ComparisonFolder(self.out, digest(sides, subject, Path.cwd())[:8])
        folder.begin()
        return folder


def diff_script(request: DiffRequest, progress_of: ProgressOf) -> DiffOutput:
    """Compare a command's values on two sides or with a baseline, or save them as one."""
    checks, say = request.checks, progress_of("diff").say
    metrics = tuple(filter(None, (compile_pattern(metric, "--metric") for metric in dict.fromkeys(request.metrics))))
    script = Script(request.command, metrics, request.ignored, checks.timeout)
    targets = [str(one_target(name)) for name in checks.targets]
    chosen = choose_sides(request.stacks, targets, request.side_count, has_versus=bool(request.versus))
    jobs = {name: request.job(name) for name, _ in chosen}
    rerun = ["harness", "run", *jobs[chosen[-1][0]].rerun[2:]]
    saved = folder = None
    if request.baseline:
        saved = read_baseline(request.baseline, script)
    if request.save:
        _prepare_for_baseline(request.save)
    else:
        folder = request.begin()
    ready = {name: DiffSide.prepare(job.source, progress_of(job.source.name).say) for name, job in jobs.items()}
    sides = [ready[name].on(target) for name, target in chosen]
    sides = _with_settings(sides, request)

    if request.save:
        verdict = make_reference(sides[0], script, say)
        return _save(DiffOutput(verdict, find_wrong_operation(verdict, sides, say)), request.save, rerun)
    assert folder
    verdict = judge(saved or Reference.record(sides[0], script, say), sides[-1], request.tolerance, say)
    output = DiffOutput(verdict, find_wrong_operation(verdict, sides, say), limits=request.limits)
    if not saved and verdict.outcome in (EQUAL, DIFFERENT):
        _add_growth(output, sides, say)
    output.last_line = f"Page: {request.out / PAGE}"
    output.write_results(folder.path / "after", rerun)
    _publish(output, folder)  # now, since a search may take hours
    if request.blame and verdict.outcome == DIFFERENT:
        output.blamed = blame_script(verdict, sides[-1], say)
    elif request.blame and output.grown:
        output.blamed = blame_growth(verdict, (output.excessive or output.grown)[0], sides[-1], say)
    if output.blamed:
        _publish(output, folder)
    return output


def _with_settings(sides: Sequence[DiffSide], request: DiffRequest) -> list[DiffSide]:
    """Give the second side its fault and its command, and each side a folder for the files that it makes."""
    ours = request.out.absolute() / RESULTS
    *first, last = sides
    first = [dataclasses.replace(side, set_aside=ours / "written-before") for side in first]
    last = dataclasses.replace(last, inject=request.checks.inject, versus=request.versus, set_aside=ours / "written")
    return [*first, last]


def _add_growth(output: DiffOutput, sides: Sequence[DiffSide], say: Say) -> None:
    verdict, is_gated = output.verdict, output.limits != Limits()
    comparison = verdict.comparison
    if not comparison or comparison.after.failure:
        return
    if not (is_comparable(comparison) or is_gated):  # a GPU is meant to differ from a CPU
        return
    try:
        output.grown = find_growth(comparison, sides, verdict.reference.script, output.limits, say)
    except NotRun as reason:
        output.verdict = verdict.with_gap(Gap("time and memory", str(reason), prevents_verdict=is_gated))


def _save(output: DiffOutput, folder: Path, rerun: Sequence[str]) -> DiffOutput:
    output.last_line = "No baseline was saved."
    if output.verdict.outcome == EQUAL:
        save_baseline(output.verdict.reference, folder)
        for earlier in folder.glob("results/*.jsonl"):
            earlier.unlink()
        output.write_results(folder, rerun)
        output.last_line = f"Baseline: {folder}"
    return output


def _prepare_for_baseline(folder: Path) -> None:
    """Refuse a folder with results that are no earlier baseline's, since saving replaces them all."""
    (folder / "results").mkdir(parents=True, exist_ok=True)
    stages = {result.stage for run in read_runs(folder) for result in run.results}
    if stages - {"diff"} or (any(folder.glob("results/*.jsonl")) and not (folder / FILE_NAME).exists()):
        raise BadInput(f"{folder} holds other results; save the baseline in a folder of its own")


def _publish(output: DiffOutput, folder: ComparisonFolder) -> None:
    folder.publish(output.markdown(), is_equal=output.exit_code == FINE, page=as_html(output))


def save_checks(request: DiffRequest, progress_of: ProgressOf) -> RunOutput:
    """Run our checks on one stack, and keep the results as a baseline."""
    assert request.save
    ((stack, _),) = choose_sides(request.stacks, (), 1)
    if (request.save / FILE_NAME).exists():
        raise BadInput(f"{request.save} is the baseline of a command; give that command, or another folder")
    run = RunRequest(request.checks, request.save)
    validate(run)
    runs = run_and_report([request.job(stack)], run, progress_of)
    return RunOutput(list(map(Summary, runs)), exit_code(runs)[0], [f"Baseline: {request.save}"])


def diff_checks(request: DiffRequest, progress_of: ProgressOf) -> ChecksOutput:
    """Run our checks on both stacks, or on one with a baseline, and gate."""
    if not request.baseline and len(request.stacks) < 2:
        raise BadInput("give a command after --, or two of --stack for our checks; `harness run` checks one stack")
    jobs = [request.job(stack) for stack, _ in choose_sides(request.stacks, (), request.side_count)]
    if request.baseline:
        if (request.baseline / FILE_NAME).exists():
            raise BadInput(f"{request.baseline} is the baseline of a command; give that command after --")
        read_folders([request.baseline])
    if request.expectations:
        read_expectations(request.expectations)
    folder = request.begin()
    after = RunRequest(request.checks, folder.path / "after")
    validate(after)
    before = request.baseline or folder.path / "before"
    sides = [(jobs[0], RunRequest(dataclasses.replace(request.checks, inject=None), before)), (jobs[-1], after)]
    for job, run in sides[-len(jobs) :]:
        run_and_report([job], run, progress_of)
    if not request.baseline:
        compare_findings(sides, progress_of("diff").say)
    output = ChecksOutput.of(after.out, before, request.expectations, request.out / RESULTS)
    folder.publish(output.markdown(), is_equal=output.exit_code == FINE)
    if request.blame:
        output.blame(jobs, request.checks, progress_of("diff").say)
        folder.publish(output.markdown(), is_equal=output.exit_code == FINE)
    return output
