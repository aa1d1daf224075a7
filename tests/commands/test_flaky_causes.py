"""The search between two environments, on a simulated flaky failure. Nothing is installed."""

import itertools
import random
from pathlib import Path

import pytest
from packaging.version import Version

from harness.commands.bisect import blame, locked_env
from harness.commands.bisect.ends import FailureEnds, Inconclusive
from harness.commands.bisect.locked_env import LockedEnv
from harness.commands.bisect.releases import Release
from harness.commands.bisect.searcher import BisectCandidate, Searcher
from harness.common.records.result import Result
from harness.common.records.signature import Failure
from harness.runner.symptom import SameFailure
from harness.runner.trial import Trial
from harness.stacks.resolving.lock import Lock, Pin
from harness.stacks.resolving.pythons import Python
from tests.simulated_search import simulated_sampler

NAMES = "abcdefgh"
PASSED = Result("case", "cpu", "command", status="pass")
FAILED = PASSED.failing(Failure.of_exit(1, "simulated", expected=True))


def env_of(versions):
    return LockedEnv(Python(Path("/python"), "3.11.1"), Lock(tuple(Pin(*pair) for pair in versions.items())))


def beside_the_rest(good, bad, companions, release):
    return env_of({name: bad.versions[name] for name in NAMES} | {release.package: str(release.version)})


def is_blamed_rightly(rate, seed):
    chance = random.Random(seed)
    cause = chance.choice(NAMES)

    def trial_of(step):
        return Trial([FAILED if step.versions[cause] >= "1.2" and chance.random() < rate else PASSED])

    searcher = Searcher(FailureEnds(simulated_sampler(SameFailure(), trial_of), 50))
    ends = [env_of(dict.fromkeys(NAMES, version)) for version in ("1.0", "1.3")]
    searcher.ends.check(*ends)
    culprits = blame.explain(searcher, *ends, False).culprits
    return [(culprit.package, culprit.first_bad) for culprit in culprits] == [(cause, "1.2")]


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.8])
def test_the_right_release_of_the_right_package(rate, monkeypatch):
    monkeypatch.setattr(
        locked_env, "releases_of", lambda name, _: [Release(name, Version(f"1.{n}"), ()) for n in range(4)]
    )
    monkeypatch.setattr(blame, "_beside_the_rest", beside_the_rest)
    monkeypatch.setattr(blame, "breaks_metadata", lambda _: False)
    assert sum(is_blamed_rightly(rate, seed) for seed in range(100)) >= 97


@pytest.mark.parametrize(
    ("fails", "words"),
    [(lambda run: run > 0, "passed at first"), (lambda run: run == 1, "failed at first")],
    ids=["all runs but the first fail", "only the bad end's first run fails"],
)
def test_no_release_is_blamed_for_what_depends_on_earlier_runs(fails, words):
    runs = itertools.count()
    sampler = simulated_sampler(SameFailure(), lambda step: Trial([FAILED if fails(next(runs)) else PASSED]))
    searcher = Searcher(FailureEnds(sampler, 25))
    line = [BisectCandidate(str(n), lambda n=n: env_of({"a": f"1.{n}"})) for n in range(200)]

    def search():
        searcher.ends.check(line[0].step, line[-1].step)
        searcher.find_boundary("a", line)

    with pytest.raises(Inconclusive, match=words):
        search()
