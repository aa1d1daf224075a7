"""Whichever one thing of a script is changed, dropped or added, ``diff`` does not say equal."""

import dataclasses
import itertools
import random
from pathlib import Path

import pytest

from harness.commands.diff.baseline import read_baseline, save_baseline
from harness.commands.diff.runs import DIFFERENT, EQUAL, Reference, judge, make_reference
from harness.commands.diff.sides import DiffSide, Script
from harness.runner.selection import choose_stacks
from tests.failures import OLD
from tests.generated_scripts import CHANGES, PLAIN_THINGS, TORCH_THINGS, generated_script

SCRIPT = Script(("python", "script.py", "{tmp}"))
SLOW = pytest.mark.slow


def quiet(message):
    pass


def saved_and_read(side):
    verdict = make_reference(side, SCRIPT, quiet)
    assert verdict.outcome == EQUAL
    save_baseline(verdict.reference, Path())
    return read_baseline(Path(), SCRIPT)


def with_variable(side, name, value):
    variables = {**side.stack.variables, name: value}
    return dataclasses.replace(side, stack=dataclasses.replace(side.stack, variables=variables))


@pytest.mark.parametrize(
    ("stack", "things", "seed", "count", "has_baseline"),
    [
        pytest.param("current", PLAIN_THINGS, 0, 12, False, id="some"),
        pytest.param("current", PLAIN_THINGS, 1, 45, False, id="all", marks=SLOW),
        pytest.param("current", PLAIN_THINGS, 2, 45, True, id="all against a baseline", marks=SLOW),
        pytest.param(OLD, TORCH_THINGS, 3, 3, False, id="some of torch", marks=pytest.mark.stacks),
        pytest.param(OLD, TORCH_THINGS, 4, 27, False, id="all of torch", marks=[pytest.mark.stacks, SLOW]),
    ],
)
def test_no_change_is_equal(stack, things, seed, count, has_baseline):
    Path("script.py").write_text(generated_script(seed, things), "utf-8")
    (job,) = choose_stacks([stack], None, [])
    side = DiffSide.prepare(job.source, quiet).on("cpu")
    reference = saved_and_read(side) if has_baseline else Reference.record(side, SCRIPT, quiet)
    assert judge(reference, side, None, quiet).outcome == EQUAL

    missed = []
    for number, change in random.Random(seed).sample(list(itertools.product(range(len(things)), CHANGES)), count):
        outcome = judge(reference, with_variable(side, f"THING_{number}", change), None, quiet).outcome
        if outcome != DIFFERENT:
            missed.append((change, things[number], outcome))
    assert not missed, str(missed)
