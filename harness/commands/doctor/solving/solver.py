"""Rebuilds the user's environment, shows the failure in it, and has the fixes searched for."""

from __future__ import annotations

import dataclasses
import functools
import sys
from dataclasses import dataclass, field

from harness.commands.bisect.ends import Ends, FailureEnds, Inconclusive
from harness.commands.bisect.installer import key_of
from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.metric import MetricEnds
from harness.commands.bisect.sampler import Sampler
from harness.commands.bisect.searcher import Searcher
from harness.commands.doctor.kinds.cause import UNKNOWN, Cause
from harness.commands.doctor.reproducer import Fault
from harness.commands.doctor.solving.changes import Changer
from harness.commands.doctor.solving.conda_changes import CondaChanger
from harness.commands.doctor.solving.fixes import BUILD, Fix, FixSearch
from harness.commands.doctor.solving.rebuilding import Rebuild, rebuilds
from harness.commands.doctor.solving.request import SolveOptions, SolveRequest
from harness.commands.doctor.solving.symptoms import ChangedMetric, compare_with
from harness.commands.doctor.solving.workbench import Ask, Workbench, workbench
from harness.common.errors import BadInput, NotRun
from harness.common.output import counted, listed
from harness.common.records.signature import Varied
from harness.common.system.self_report import SECONDS_PER_IMPORT
from harness.runner.experiment import Experiment
from harness.runner.subject import Command
from harness.runner.symptom import UNTESTABLE, Outcome, SameFailure
from harness.stacks.import_check import check_imports
from harness.stacks.prepare import Say

_REPEATS = 3


@dataclass
class Solution:
    outcome: str = ""
    """One of fixed, healthy, no-script, not-shown, no-fix and not-run."""
    summary: str = ""
    fixes: list[Fix] = field(default_factory=list)
    """The best first."""
    script: str = ""
    """Ours, where the user gave no command."""
    asks_for_name: bool = False
    differences: list[str] = field(default_factory=list)
    """How the rebuilt environment differs from the original."""
    torch_backend: str | None = None
    channels: tuple[str, ...] = ()
    searched: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    runs: int = 0


class _Ended(Exception):
    """There is nothing to search for. The arguments are the solution's outcome and summary."""


def solve(request: SolveRequest, options: SolveOptions, say: Say, ask: Ask) -> Solution:
    if request.fault and not (options.command or request.fault.script):
        return Solution("no-script", "No script of ours can show this error.")
    solution = Solution()

    @functools.cache
    def agrees(what: str) -> bool:
        if not (is_agreed := ask(what)):
            solution.declined.append(what)
        return is_agreed

    try:
        if sys.platform != "linux":
            raise NotRun("environments are rebuilt on Linux only")
        with workbench(request.checkouts, say, agrees) as bench:
            _Solver(request, options, bench, solution, say, agrees).solve()
    except _Ended as end:
        solution.outcome, solution.summary = end.args
    except (NotRun, Inconclusive) as obstacle:
        solution.outcome, solution.summary = "not-run", f"It could not be tested: {obstacle}"
    return solution


@dataclass
class _Solver:
    request: SolveRequest
    options: SolveOptions
    bench: Workbench
    solution: Solution
    say: Say
    ask: Ask

    def solve(self) -> None:
        solution, options = self.solution, self.options
        sampler, start, outcome = self._reproduce()
        if unknown := [name for name in options.keep if name not in start.pins]:
            raise BadInput(f"--keep {unknown[0]}: the environment has no such package")
        ends: Ends
        if options.metric:
            ends, fault = MetricEnds(sampler, tolerance=0), Fault(Cause(UNKNOWN, ""))
        else:
            ends = FailureEnds(sampler, _REPEATS)
            ends.check_bad(start)  # so that a flaky failure is not taken for mended by one pass
            fault = Fault.of_failure(outcome.failures[0], start.versions)
        if solution.asks_for_name and self.request.fault:  # only its provider can make the script pass
            fault = Fault(self.request.fault.cause)
        inventory = self.bench.inventory(start)
        changer_type = CondaChanger if start.lock.conda_pins else Changer
        changer = changer_type(start, inventory.requirements, options.keep, self.bench.folder)
        search = FixSearch(Searcher(ends), self.bench, changer, fault, self.ask)
        earlier = options.baseline.recording.origin.versions if options.baseline else {}
        search.run(inventory, earlier)
        solution.fixes = sorted(search.fixes, key=lambda fix: (len(fix.breaks), fix.moves))
        solution.searched, solution.runs = search.searched, sampler.experiment.log.new_runs
        symptom = sampler.experiment.symptom
        if not any(fix.verified for fix in solution.fixes):
            solution.outcome = "no-fix"
            solution.summary = f"No change was found that mends this and loses nothing: {outcome.detail}"
        elif isinstance(symptom, ChangedMetric):
            solution.outcome = "fixed"
            solution.summary = f"The number goes from {symptom.bad[0]:.8g} to {symptom.good[0]:.8g}."
            solution.summary += " Whether that is the right one is for you to judge."
        else:
            solution.outcome, solution.summary = "fixed", f"It mends {outcome.detail}"
        solution.summary = solution.summary.replace(str(self.bench.folder), "...")

    def _reproduce(self) -> tuple[Sampler, LockedEnv, Outcome]:
        """Find a rebuilt environment that shows the text's error. Failing that, the user's command may fail anyhow."""
        fault, others = self.request.fault, []
        for rebuild in rebuilds(self.request, self.say, lambda names: self.ask(BUILD.format(listed(names)))):
            self.say(f"installing {counted(len(rebuild.env.pins), 'package')}")
            sampler, env, outcome = self._try(rebuild, fault)
            if outcome.is_bad:
                return sampler, env, outcome
            if outcome.other_failure and not rebuild.is_partial:
                others.append((rebuild, outcome.other_failure.reason))
            elif outcome.judgement is UNTESTABLE and not outcome.other_failure:
                raise NotRun(outcome.detail)
        if not others:
            raise _Ended("not-shown", "The failure does not show in the rebuilt environment.")
        rebuild, reason = others[0]
        self.solution.differences = rebuild.differences
        # A paste may leave out what the command needs, and adding that would be no fix of the user's.
        if not self.options.command or (fault and reason and reason.startswith("ModuleNotFoundError")):
            raise _Ended("not-shown", f"The rebuilt environment fails in another way: {reason}")
        found = self._try(rebuild, None)
        self.solution.differences.insert(0, "the command's failure is not the error in the text")
        return found

    def _try(self, rebuild: Rebuild, fault: Fault | None) -> tuple[Sampler, LockedEnv, Outcome]:
        """Run the test once. With a ``fault`` only that is bad, and otherwise any failure."""
        env, solution, options = rebuild.env, self.solution, self.options
        solution.differences, solution.torch_backend = list(rebuild.differences), env.lock.torch_backend
        solution.channels = env.lock.channels
        command = Command(options.command)
        if not options.command:
            fault = fault or self._first_failing_import(env)
            solution.script, solution.asks_for_name = fault.script, fault.asks_for_name
            # Some packages leave files in the working folder as they are imported.
            command = Command(("sh", "-c", 'cd "$1" && exec python -c "$0"', fault.script, "{tmp}"))
            command = dataclasses.replace(command, timeout=SECONDS_PER_IMPORT)
        symptom = SameFailure(fault.examples if fault else ())
        experiment = Experiment(command, symptom)
        if options.baseline:
            experiment = dataclasses.replace(experiment, run=functools.partial(compare_with, options.baseline))
        elif options.metric:
            experiment = experiment.with_symptom(ChangedMetric(options.metric))
        sampler = Sampler(experiment, self.bench, self.say)
        if not symptom.examples:
            sampler.bad_ends.add(key_of(env))
        outcome = sampler.observe(env)
        installed = self.bench.as_installed(env)
        for name in installed.pins.keys() - env.pins.keys():
            solution.differences.append(f"{installed.pins[name]} is added, since the test needs it to get that far")
        if outcome.failures:  # from here on, the failure is known whole, and is followed through many releases
            sampler.experiment = experiment.with_symptom(SameFailure(outcome.failures, Varied.HISTORY))
        return sampler, installed, outcome

    def _first_failing_import(self, env: LockedEnv) -> Fault:
        self.say("importing all that is installed")
        stack, needs = self.bench.stack(env), self.bench.inventory(env).needs
        check = check_imports(stack.python, stack.variables, needs.keys() - set().union(*needs.values()))
        if not (failed := [*check.failures, *check.caveats]):
            raise _Ended("healthy", "The text holds no error, and every import works in its environment.")
        return Fault.of_import(failed[0], env.versions)
