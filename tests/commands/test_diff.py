"""``harness diff`` on small scripts: its verdicts, its baselines, its page, and what it refuses."""

import dataclasses
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness.cli import main
from harness.commands.diff.runs import Reference
from harness.commands.diff.sides import DiffSide, Script
from harness.runner.selection import choose_stacks
from tests.failures import K2, NEW, OLD, SCRIPTS, python_of
from tests.support import HERE, ROOT, Outcome, call, write

stacks = pytest.mark.stacks
MODEL = SCRIPTS / "small_model.py"
TWICE = (HERE, "--target=cpu", "--target=cpu-scalar")
"""A script can tell these two sides apart by a variable."""
PRELUDE = """
import json, os, sys, time, numpy as np
from pathlib import Path
out, second = Path(sys.argv[1]), "ATEN_CPU_CAPABILITY" in os.environ
"""


@pytest.fixture
def diff(capfd):
    """Run the command in this process, which saves importing it each time."""

    def run(*arguments, as_json=True):
        capfd.readouterr()
        code = main(["diff", *["--json"] * as_json, *map(str, arguments)])
        outcome = Outcome(code, *capfd.readouterr())
        assert 'File "' + str(ROOT / "harness") not in outcome.err, outcome.err
        return outcome

    return run


def script(source):
    Path("script.py").write_text(PRELUDE + source, "utf-8")
    return "--", "script.py", "{tmp}"


def outputs(outcome):
    return {output["name"]: output for output in outcome.json["outputs"]}


def source_of(first):
    return Path(first["file"]).read_text().splitlines()[first["line"] - 1].strip()


def test_files_and_metrics_are_compared_and_rounding_is_no_difference(diff):
    source = """
values = np.random.randn(1000)
np.save(out / "rounded.npy", values * (1 + 1e-7 * second))
np.save(out / "changed.npy", values * (1 + 1e-3 * second))
(out / "text").write_text("utt1 the cat sat\\nutt2 on " + ("a <b>mat" if second else "the mat"))
(out / "scores.json").write_text(json.dumps({"folder": str(out), "loss": 2.5 + 1e-9 * second}))
(out / "train.log").write_text(str(time.time()))
(out / ("new" if second else "old")).touch()
print("WER", 12.5 + second, "at", time.time())
"""
    outcome = diff(*TWICE, r"--metric=WER (\S+)", *script(source))
    found = outputs(outcome)
    assert (outcome.code, outcome.json["equal"], outcome.json["first"]) == (1, False, None)
    assert {name for name in found if found[name]["equal"]} == {"rounded.npy", "scores.json", "train.log"}
    assert {name for name in found if not found[name]["equal"]} == {
        "changed.npy",
        "text",
        "old",
        "new",
        "printed",
        r"WER (\S+)",
    }
    assert found["changed.npy"]["error"] == pytest.approx(1e-3, rel=0.5)
    assert (found["text"]["wer"], found["text"]["words"]) == (2 / 6, ["utt2: on [-the mat-] {+a <b>mat+}"])
    assert (found["printed"]["wer"], found["printed"]["reason"]) == (None, "it was 12.5, and is 13.5")
    assert {gap["name"] for gap in outcome.json["not_compared"]} == {"train.log", "printed"}  # their clocks
    assert "cpu-scalar (stand-in)" in Path("harness-out/diff.md").read_text("utf-8")
    assert "<ins>a &lt;b&gt;mat</ins>" in Path("harness-out/diff.html").read_text("utf-8")

    ignored = [f"--ignore={name}" for name in ("text", "old", "n*")]
    lenient = diff(*TWICE, *ignored, "--ignore=printed", "--tolerance=0.01", *script(source))
    assert (lenient.code, "apart from the ignored text, old, n* and 1 more" in lenient.json["reason"]) == (0, True)


def test_a_later_comparison_erases_no_difference_and_a_refused_one_leaves_no_verdict(diff):
    def summary():
        return Path("harness-out/diff.md").read_text("utf-8")

    def verdict():
        main(["report", "harness-out/diff"])
        return json.loads(Path("harness-out/diff/report.json").read_text("utf-8"))["stacks"][0]["verdict"]

    command = script("(out / 'text').write_text('a' + 'b' * (second and 'wrong' in sys.argv))")
    assert diff(*TWICE, *command, "wrong").code == 1
    assert diff(*TWICE, *command).code == 0
    assert re.findall("### harness diff: (.*)", summary()) == ["equal", "different"]
    pages = [path.read_text("utf-8") for path in Path("harness-out/diff").glob("*/diff.html")]
    assert sorted("<title>harness diff: different" in page for page in pages) == [False, True]
    assert verdict() == "broken"

    for refused in (["--tolerance=7"], ["--no-such-option"], ["--baseline=absent"], ["--stack=current", "--blame"]):
        assert diff(*TWICE, *command).code == 0
        assert diff(*refused, *command).code == 2
        assert re.findall("### harness diff: (.*)", summary()) == ["no verdict", "different"]
        assert not Path("harness-out/diff.html").exists()

    script("(out / 'text').write_text('mended')")
    assert diff(*TWICE, *command, "wrong").code == 0
    assert re.findall("### harness diff: (.*)", summary()) == ["equal"]
    assert verdict() == "works"


@pytest.mark.parametrize("condition", ["True", "second"])
def test_a_script_that_differs_from_itself_is_reported_as_that(diff, condition):
    outcome = diff(
        *TWICE, *script(f"np.save(out / 'x.npy', np.random.default_rng(None if {condition} else 0).random(50))")
    )
    assert (outcome.code, outcome.json["equal"], outcome.json["outcome"]) == (1, False, "differs-from-itself")
    assert ("itself on" in outcome.err, "stand-in" in outcome.json["reason"]) == (True, condition == "second")


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("print('done')", 125, "there is nothing to compare"),
        ("(out / 'x').touch(); assert not second, 'only here'", 1, "Different"),
        ("assert 'HARNESS_DIFF' not in os.environ", 125, "failed only while it was recorded"),
        ("raise ValueError('everywhere')", 1, "No answer: the script fails"),
    ],
)
def test_what_did_not_run_is_never_equal(diff, source, code, words):
    outcome = diff(*TWICE, *script(source))
    assert (outcome.code, words in outcome.err, outcome.json.get("equal", False)) == (code, True, False)


def test_a_metric_that_finds_nothing_leaves_no_answer(diff):
    outcome = diff(*TWICE, "--metric=WER (.*)", *script("print('loss 2.5')"))
    assert (outcome.code, outcome.json["equal"], outcome.json["outcome"]) == (125, False, "not-run")
    assert outcome.json["not_compared"] == [{"name": "--metric WER (.*)", "reason": "it found no number"}]


def test_what_a_baseline_ignores_is_named_in_the_verdict(diff):
    command = script("print('loss 2.5'); (out / 'hyps.txt').write_text('a')")
    assert diff(HERE, "--save=saved", "--ignore=hyps.*", *command).code == 0
    outcome = diff(HERE, "--baseline=saved", *command)
    assert (outcome.code, "apart from the ignored hyps.*" in outcome.json["reason"]) == (0, True)


def test_new_files_in_the_working_folder_are_compared_and_set_aside_and_no_other_is_touched(diff):
    write("exp/notes.txt", "mine")
    source = """
if not Path("exp/hyp.txt").exists():  # as a recipe skips what it has done
    Path("exp/hyp.txt").write_text("utt1 " + ("hat" if second else "cat"))
"""
    outcome = diff(*TWICE, *script(source))
    assert (outcome.code, outputs(outcome)["exp/hyp.txt"]["words"]) == (1, ["utt1: [-cat-] {+hat+}"])
    assert (os.listdir("exp"), Path("exp/notes.txt").read_text().strip()) == (["notes.txt"], "mine")
    kept = [Path(f"harness-out/diff/{side}/exp/hyp.txt").read_text() for side in ("written-before", "written")]
    assert kept == ["utt1 cat", "utt1 hat"]


@pytest.mark.parametrize(("gain", "code"), [("2", 0), ("2.1", 1)])
def test_two_commands_are_compared_on_one_stack(diff, gain, code):
    command = script("np.save(out / 'x.npy', np.arange(9.0) + np.arange(9.0))")
    write("other script.py", f"import sys, numpy\nnumpy.save(sys.argv[1] + '/x.npy', numpy.arange(9) * float({gain}))")
    assert diff(HERE, "--versus='other script.py' {tmp}", *command).code == code


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has a GPU")
def test_the_cpu_is_not_compared_with_itself_where_there_is_no_gpu(diff):
    outcome = diff(HERE, *script("(out / 'x').touch()"))
    assert (outcome.code, "cannot run on cuda:0" in outcome.json["error"]) == (125, True)


def test_a_baseline_is_saved_checked_and_gated_on(diff, monkeypatch):
    command = script(
        "np.save(out / 'x.npy', np.random.randn(99).astype('f') * float(os.environ['GAIN'])); print('a 3')"
    )
    monkeypatch.setenv("GAIN", "1")
    assert diff(HERE, "--save=saved", r"--metric=a (\d)", *command).code == 0
    same = diff(HERE, "--baseline=saved", "--tolerance=0", *command)
    assert (same.code, outputs(same).keys()) == (0, {"x.npy", "printed", r"a (\d)"})
    assert main(["report", "harness-out/diff", "--baseline=saved"]) == 0

    monkeypatch.setenv("GAIN", "1.001")
    assert diff(HERE, "--baseline=saved", *command, as_json=False).code == 1
    assert main(["report", "harness-out/diff", "--baseline=saved"]) == 1

    path = Path("saved/baseline.jsonl.gz")
    whole = gzip.decompress(path.read_bytes())
    damaged = {
        "upgrade the harness": gzip.compress(whole.replace(b'"format":2', b'"format":3')),
        "1 of its 4 values": gzip.compress(b"\n".join(whole.split(b"\n")[:2])),
        "damaged or cut short": path.read_bytes()[:-20],
    }
    for words, content in damaged.items():
        path.write_bytes(content)
        refused = diff(HERE, "--baseline=saved", *command, as_json=False)
        assert (refused.code, words in refused.err) == (2, True)


TWO_STEPS = """
import datetime, torch
started = time.time()
model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 64))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in range(2):
    batch = torch.randn(8, 64)
    {}
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    print(f"loss {{loss:.7f}}")
"""
DITHER = "batch += step * 1e-3 * torch.from_numpy(np.random.default_rng().normal(size=(8, 64)))"


@stacks
@pytest.mark.parametrize(
    ("line", "is_repeated", "outcome"),
    [
        ("pass", False, "equal"),
        ("print(f'took {time.time() - started:.0f} s')", True, "equal"),
        ("print('at', datetime.datetime.now().timestamp())", True, "equal"),
        ("(out / 'log.json').write_text(json.dumps({'at': datetime.datetime.now().timestamp()}))", True, "equal"),
        (DITHER, True, "differs-from-itself"),
    ],
)
def test_saving_repeats_the_script_only_if_more_moves_than_rounding_explains(diff, line, is_repeated, outcome):
    saved = diff(f"--stack={python_of(OLD)}", "--save=baseline", *script(TWO_STEPS.format(line)))
    assert ("repeats itself" in saved.err, saved.json["outcome"]) == (is_repeated, outcome)


@stacks
def test_noise_is_measured_up_to_the_last_value_in_doubt_as_a_whole_run_would():
    write("script.py", PRELUDE + TWO_STEPS.format("model[0](batch)"))
    side = DiffSide.prepare(choose_stacks([OLD], None, [])[0].source, print).on("cpu")
    whole = Reference.record(side, Script(("python", "script.py", "{tmp}")), print)
    part, keys = dataclasses.replace(whole, noise={}), list(whole.recording.by_key)
    whole.perturb(print)
    part.perturb(print, [keys[12]])
    measured = [key for key in keys[:-1] if key in part.noise]
    assert measured == [key for key in keys[:13] if key in whole.noise] != []
    assert [part.noise[key] for key in measured] == [whole.noise[key] for key in measured]


def test_a_script_that_differs_from_itself_leaves_no_baseline(diff):
    outcome = diff(HERE, "--save=saved", *script("np.savez(out / 'x.npz', noise=np.random.default_rng().random(9))"))
    assert (outcome.code, outcome.json["differs_from_itself"]["what"]) == (1, "x.npz:noise")
    assert not list(Path("saved").rglob("*.*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--stack=a --stack=b --stack=c -- true", "at most two"),
        ("--target=cpu -- true", "what to compare cpu with"),
        ("--target=fp16 -- true", "for cases only"),
        ("--save=a --baseline=b -- true", "--save only records"),
        ("--save=a --stack=x --stack=y -- true", "take one --stack"),
        ("--save=harness-out/diff/mine -- true", "each run replaces"),
        ("--baseline=absent -- true", "has no baseline.jsonl.gz"),
        ("--baseline=absent", "no such folder"),
        ("--blame -- true", "needs two of --stack"),
        ("--versus=false --save=a -- true", "neither --save nor --baseline"),
        ("--max-slowdown=2 --stack=a --stack=b", "need a command after --"),
        ("--versus=' -- true", "No closing quotation"),
        ("--versus= -- true", "--versus needs a command"),
        ("--versus=false --blame --stack=a --stack=b -- true", "does not go with --versus"),
        ("--metric=( -- true", "no regular expression"),
        ("--tolerance=0.1 --stack=a --stack=b", "need a command"),
        ("-k x -- true", "are for our checks"),
        ("-- absent.py", "no such file"),
        ("", "give a command"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(diff, arguments, words):
    outcome = diff(*arguments.split())
    assert (outcome.code, words in outcome.json["error"]) == (2, True)
    assert not os.listdir()


def test_blame_names_the_package_and_the_release(diff, index):
    for tool in ("numpy", "pytest", "hypothesis"):
        index.add(tool, "99")
    for minor in range(1, 6):
        index.add("thing", f"1.{minor}", f"GAIN = {1 + (minor >= 4)}")
        index.add("other", f"1.{minor}")
    write("old.txt", "thing==1.1\nother==1.1")
    write("new.txt", "thing==1.5\nother==1.5")
    command = ("--", "python", "-c", "import thing; print('gain', thing.GAIN)")
    outcome = diff("--stack=old.txt", "--stack=new.txt", "--blame", r"--metric=gain (\d)", *command)
    assert {"name": "other", "before": "1.1", "after": "1.5"} in outcome.json["packages"]
    (culprit,) = outcome.json["culprits"]
    assert (outcome.code, culprit["package"], culprit["last_good"], culprit["first_bad"]) == (1, "thing", "1.3", "1.4")
    assert "first bad 1.4" in Path("harness-out/diff.md").read_text("utf-8")


@stacks
@pytest.mark.slow
def test_a_layer_is_pinned_against_a_baseline_from_another_torch(diff, monkeypatch):
    """The script has no seed, so the two agree only if they get the same weights, inputs and dropout."""
    command = ("--", MODEL, "{tmp}")
    assert diff(f"--stack={python_of(OLD)}", "--save=saved", *command).code == 0
    assert Path("saved/baseline.jsonl.gz").stat().st_size < 10_000
    assert str(ROOT).encode() not in gzip.decompress(Path("saved/baseline.jsonl.gz").read_bytes()).partition(b"\n")[2]
    healthy = diff(f"--stack={python_of(NEW)}", "--baseline=saved", *command)
    assert (healthy.code, healthy.json["first"], outputs(healthy)["model.pt"]["equal"]) == (0, None, True)

    monkeypatch.setenv("PLANTED_LAYER", "hidden")
    inject = f"--inject={SCRIPTS / 'planted.py'}:backward"
    planted = diff(f"--stack={python_of(OLD)}", "--baseline=saved", inject, *command)
    first = planted.json["first"]
    assert (planted.code, first["module"], first["backward"]) == (1, "hidden", True)
    assert source_of(first) == "hidden = self.hidden(features)"
    page = Path("harness-out/diff.html").read_text("utf-8")
    assert ('<circle class="departs"' in page, "with an injected fault" in page) == (True, True)


@stacks
@pytest.mark.slow
def test_a_generator_that_cannot_be_seeded_is_not_taken_for_rounding(diff):
    unseeded = "import numpy; model.hidden.bias.data += float(numpy.random.default_rng().normal())"
    outcome = diff(f"--stack={python_of(OLD)}", *TWICE[1:], "--", MODEL, "{tmp}", unseeded)
    assert (outcome.json["outcome"], outcome.json["first"]) == ("differs-from-itself", None)
    assert outcome.json["differs_from_itself"]["module"] == "hidden"


@stacks
def test_the_lattices_of_k2_are_compared(diff):
    source = """
import k2, torch
scores = torch.randn(1, 20, 5).log_softmax(-1)
dense = k2.DenseFsaVec(scores, torch.tensor([[0, 0, 20]], dtype=torch.int32))
graph = k2.ctc_graph([[1, 2, 3]])
lattice = k2.intersect_dense(graph, dense, 0.5 if second else 20.0)
"""
    outcome = diff(f"--stack={python_of(OLD)}", *TWICE[1:], "--tolerance=1e-4", *script(source))
    assert outputs(outcome)["k2.intersect_dense"]["equal"] is False
    assert source_of(outcome.json["first"]).startswith("lattice = k2.intersect_dense")


@stacks
@pytest.mark.parametrize(("error", "outcome"), [(2e-5, "equal"), (1e-3, "different")])
def test_a_transducers_gradient_may_be_as_far_off_as_on_a_gpu(diff, error, outcome):
    """An H100 was 1.6e-5 off in the zipformer's joiner."""
    source = f"""
import k2, torch
px, py = (torch.randn(shape).sub(4).requires_grad_() for shape in [(1, 30, 101), (1, 31, 100)])
k2.mutual_information_recursion(px, py).sum().backward()
torch.save(py.grad.sum((0, 1)) * (1 + {error} * second), out / "blanks.pt")
"""
    assert diff(f"--stack={python_of(OLD)}", *TWICE[1:], *script(source)).json["outcome"] == outcome


@stacks
def test_random_numbers_are_the_same_on_every_build_and_keep_their_distributions():
    source = """
        import json, torch
        from harness.instack.watch.diff.observer import start
        json.dump(dict(folder=".", inject=None, skews_clocks=False), open("settings.json", "w"))
        start("settings.json").on_import["torch"](torch)
        layer, other = torch.nn.Linear(50, 50), torch.nn.Linear(50, 50)
        for _ in range(1 + (torch.__version__ < "2")):
            torch.nn.init.normal_(layer.weight)
        noise, state = torch.empty(9), torch.get_rng_state()
        once = torch.rand(9)
        torch.set_rng_state(state)
        assert once.equal(torch.rand(9)) and not noise.normal_().clone().equal(noise.normal_())
        assert not layer.bias.equal(other.bias)
        draws = [
            layer.weight, torch.nn.init.normal_(other.weight, 2, 3), torch.rand(2500), torch.randint(3, 9, (2500,)),
            torch.nn.functional.dropout(torch.ones(2500), 0.2), torch.randperm(5)[:5], torch.empty(2500).uniform_(2, 4),
            torch.multinomial(torch.tensor([1.0, 3.0]), 2500, True),
        ]
        print(json.dumps([[draw.double().mean().item(), draw.double().std().item()] for draw in draws]))
    """
    write("draw.py", source)
    old, new = (call(python_of(stack), "draw.py", env={"PYTHONPATH": str(ROOT)}).json for stack in (OLD, NEW))
    expected = [(0, 1), (2, 3), (0.5, 0.29), (5.5, 1.71), (1, 0.5), (2, 1.58), (3, 0.58), (0.75, 0.43)]
    for one, other, (mean, deviation) in zip(old, new, expected, strict=True):
        assert one == pytest.approx(other, rel=1e-9)
        assert one == pytest.approx([mean, deviation], abs=0.08 * deviation)


@stacks
@pytest.mark.slow
def test_with_no_command_our_checks_are_gated(diff):
    few = ("-k", "test_stage and heads", "--depth=quick", "--target=cpu")
    sides = f"--stack={python_of(OLD)}", f"--stack={python_of(K2)}"
    healthy = diff(*sides, *few)
    assert (healthy.code, healthy.json["equal"]) == (0, True)
    assert "torch" in [package["name"] for package in healthy.json["packages"]]

    shutil.copytree(next(Path("harness-out/diff").glob("*/before")), "saved")
    write("fault.py", "import torch\ndef off(): torch.nn.Linear.forward = lambda self, x: x @ self.weight.T")
    broken = diff(sides[0], "--baseline=saved", "--inject=fault.py:off", *few)
    assert (broken.code, broken.json["equal"], len(broken.json["gate"]["regressed"])) == (1, False, 1)
    assert "The gate fails" in Path("harness-out/diff.md").read_text("utf-8")
    assert json.loads(Path("harness-out/diff/report.json").read_text("utf-8"))["gate"]["exit_code"] == 1


@stacks
@pytest.mark.slow
def test_an_error_that_a_gradient_is_allowed_is_allowed_in_the_weight_that_adam_steps_by_it(diff):
    """Adam divides each element by its own size, and so magnifies the error of those near zero."""
    source = """
import torch
model = torch.nn.Linear(64, 64, bias=False)
noise = torch.from_numpy(np.random.RandomState(1).uniform(-3e-6, 3e-6, (64, 64))).float()
model.weight.register_hook(lambda gradient: gradient + second * noise * gradient.pow(2).mean().sqrt())
optimizer = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(2):
    optimizer.zero_grad()
    model(torch.randn(32, 64) * torch.logspace(0, -5, 64)).pow(2).sum().backward()
    optimizer.step()
"""
    sides = f"--stack={K2}", *TWICE[1:]
    strict = diff(*sides, "--tolerance=1e-5", *script(source))
    assert "after the optimizer's step" in strict.json["first"]["what"]
    assert diff(*sides, *script(source)).code == 0


def test_blame_follows_growth_to_its_release(diff, index):
    for tool in ("numpy", "pytest", "hypothesis"):
        index.add(tool, "99")
    for minor in range(1, 6):
        index.add("thing", f"1.{minor}", f"import time; TABLE = b'x' * {1 + (minor >= 4) * 10**8}; time.sleep(0.5)")
    write("old.txt", "thing==1.1")
    write("new.txt", "thing==1.5")
    command = ("--", "python", "-c", "import thing; print('gain 1')")
    outcome = diff("--stack=old.txt", "--stack=new.txt", "--blame", "--max-memory=2", *command)
    (culprit,) = outcome.json["culprits"]
    assert (outcome.code, outcome.json["equal"], culprit["last_good"], culprit["first_bad"]) == (1, True, "1.3", "1.4")
