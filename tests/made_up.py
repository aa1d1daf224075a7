"""Made-up results, for the tests of the report."""

import dataclasses
from pathlib import Path

from harness.common.records.journal import Journal
from harness.common.records.result import COMMAND, FAILURES, PROBE, SUITE, Result
from harness.common.records.signature import Failure, Signature
from harness.common.records.stack import Environment, Header

HOSTILE = "</script><img src=x onerror=alert(1)> | [link](x) `code` [bold]\x1b[2J\x00\udc80"
NULL_GPU = "Null GPU (stand-in)"


def check(name, status="pass", *, target="cpu", stage=None, why=None, log="", **fields):
    stage = stage or name
    result = Result(f"test_it.py::{name}", target, stage, status=status, reason=why, **fields)
    if status not in FAILURES:
        return result
    why = why or f"{name} is wrong"
    return result.failing(Failure(Signature(status, "Error", why), why, log)).with_(mismatch=fields.get("mismatch"))


def suite(name, outcomes, **options):
    """A run of a user's suite. An outcome is a status, or the message of an error."""
    tests = [
        check(test, how, stage=SUITE, why="skipped" if how == "not-run" else None)
        if how in ("pass", "not-run")
        else check(test, "error", stage=SUITE, why=how)
        for test, how in outcomes.items()
    ]
    command = Result("pytest", "cpu", COMMAND, status="pass")
    for first in [test for test in tests if test.failed][:1]:
        command = command.failing(Failure(first.signature, first.reason)).with_(explained=True)
    return stack(name, command, *tests, selection=["--", "pytest"], **options)


def shard(name, *results, of, **options):
    """A run that no option narrowed, but that ran only some of the cases that were collected."""
    return dataclasses.replace(stack(name, *results, **options), collected=of)


def probe(issue, status, *, target="cpu", why=None, note=False):
    return Result(f"known.py::{issue}", target, "known", PROBE, status, why, issue, note=note)


def stack(name, *results, day=1, gpu=None, cpu="a CPU", versions=None, ended=True, unplanned=(), out=None, **header):
    """A run, read back from the file that it is saved in."""
    machine = {"cpu": cpu, "gpus": [{"name": gpu, "capability": "8.0"}] if gpu else []}
    folder = Path(out or "scratch", "results")
    saved = Journal(folder / f"{len(list(folder.glob('*'))):03}.jsonl")
    header = {"depth": "standard", "seed": 0, "lock": ["locked"], "started": f"2025-01-{day:02}T00:00:00", **header}
    saved.begin(Header(name, ["harness", "run", f"--stack={name}", f"--seed={header['seed']}"], machine, **header))
    packages = {"torch": "2.0.0", **(versions or {})}
    saved.add_environment(Environment({"python": "3.10.0", **packages}, packages=packages))
    saved.add_plan(results)
    for result in (*unplanned, *results):
        saved.add_result(result)
    if ended:
        saved.end()
    return saved.read()
