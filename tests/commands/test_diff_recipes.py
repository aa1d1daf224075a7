"""``harness diff`` on other projects' models and libraries."""

import dataclasses
import re
import shutil
from pathlib import Path

import pytest

from harness.commands.diff.departure import Departure
from harness.commands.diff.runs import EQUAL, Reference, judge
from harness.commands.diff.sides import DiffSide, Script
from harness.runner.selection import choose_stacks
from tests.failures import SCRIPTS
from tests.support import harness, write

pytestmark = [pytest.mark.stacks, pytest.mark.slow]
RECIPES = {
    "zipformer": ("zipformer-torch1.13", "zipformer", "encoder.encoders.1.encoder.layers.0.feed_forward2.in_proj"),
    "wav2vec2": ("transformers-torch2.7", "transformers", "wav2vec2.encoder.layers.0.feed_forward.output_dense"),
    "nemo": ("nemo-torch2.9", "nemo", "encoder.layers.0.conv.depthwise_conv"),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_healthy_stacks_are_equal_and_a_planted_change_is_pinned(recipe, monkeypatch):
    """The three comparisons share the first side's runs, since importing the model takes most of the time."""
    older, newer, layer = RECIPES[recipe]
    monkeypatch.setenv("PLANTED_LAYER", layer)
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")  # the zipformer would compile its activations for a minute
    jobs = [*choose_stacks([older], SCRIPTS / "recipes.toml", []), *choose_stacks([newer], None, [])]
    old, new = (DiffSide.prepare(job.source, print).on("cpu") for job in jobs)
    command = ("python", str(SCRIPTS / f"train_{recipe}.py"), "--out={tmp}")
    reference = Reference.record(old, Script((*command, "--seeds=10"), (re.compile(r"loss (\S+)"),)), print)

    healthy = judge(reference, new, None, print)
    assert healthy.outcome == EQUAL, healthy.comparison.first_departure or healthy.unsteady
    assert len(healthy.comparison.judged) > 5000

    # One seed is enough here, and its values come first, so the tolerances of the ten apply.
    one_seed = dataclasses.replace(Reference.record(old, Script(command), print), noise=reference.noise)
    for direction in ("forward", "backward"):
        planted = dataclasses.replace(new, inject=f"{SCRIPTS / 'planted.py'}:{direction}").record(Script(command))
        first = Departure.of(one_seed.compare(planted).first_departure, planted)
        assert (first.module, first.is_backward) == (layer, direction == "backward")
        assert 3e-4 < first.judged.ruling.error < 3e-3
        assert first.source


def test_librosas_change_of_padding_is_found_and_blamed():
    shutil.copy(SCRIPTS / "spectrum.py", "features.py")
    rest = "Python version: 3.10\nnumpy==1.23.5\nnumba==0.56.4\nsetuptools==69.5.1\n"
    write("old.txt", f"{rest}librosa==0.8.1\ndecorator==5.1.0")
    write("new.txt", f"{rest}librosa==0.9.2\ndecorator==5.1.1")
    outcome = harness("diff", "--json", "--stack=old.txt", "--stack=new.txt", "--blame", "--", "features.py", "{tmp}")
    assert (outcome.code, [(output["name"], output["equal"]) for output in outcome.json["outputs"]]) == (
        1,
        [("spectrum.npy", False)],
    )
    (culprit,) = outcome.json["culprits"]
    assert (culprit["package"], culprit["last_good"], culprit["first_bad"]) == ("librosa", "0.8.1", "0.9.0")


def test_with_no_command_a_check_that_regressed_is_blamed():
    rest = "Python version: 3.8\ntorch==1.12.1\npytorch-lightning==2.1.2\nsetuptools==68.2.2\n"
    write("old.txt", f"{rest}lightning-utilities==0.9.0")
    write("new.txt", f"{rest}lightning-utilities==0.10.0")
    few = ("-k", "lightning-namedtuple-batch", "--target=cpu", "--depth=quick")
    outcome = harness("diff", "--json", "--stack=old.txt", "--stack=new.txt", "--blame", *few)
    (culprit,) = outcome.json["culprits"]
    assert (outcome.code, culprit["package"], culprit["first_bad"]) == (1, "lightning-utilities", "0.10.0")
    assert "first bad 0.10.0" in Path("harness-out/diff.md").read_text("utf-8")
