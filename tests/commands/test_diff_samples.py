"""``harness diff`` gives the right answer on each script of ``../shared/samples/diff``."""

import shutil

import pytest

from tests.failures import K2, NEW
from tests.support import harness, shared_path

pytestmark = [pytest.mark.stacks, pytest.mark.slow]
UPGRADE = (f"--stack={K2}", f"--stack={NEW}")
TRAINER = ("--with=transformers==4.46.3", "--with=accelerate")


def diff(name, *options, arguments=("{tmp}",)):
    shutil.copy(shared_path(f"samples/diff/{name}.py"), ".")
    return harness("diff", "--json", *options, "--", "python", f"{name}.py", *arguments)


def differing(answer):
    return {output["name"] for output in answer["outputs"] if not output["equal"]}


@pytest.mark.parametrize(
    ("name", "module", "outputs"),
    [
        ("beside_a_mask", None, {"x.npy"}),
        ("checkpoint_scalars", None, {"epoch-1.pt"}),
        ("ctm", None, {"out.ctm"}),
        ("late_nan", None, set()),
        ("lost_transcript", None, {"hyp.txt"}),
        ("many_numbers", None, {"scores.txt"}),
        ("named_like_a_log", None, {"log-probs.txt", "printed"}),
        ("near_tie", None, {"tokens.npy", "pruned.npy"}),
        ("printed_wer", "1", {"decode.log", "printed"}),
        ("renamed_class", "", set()),
        ("skipped_batch", None, {"printed"}),
        ("spawned_worker", "", set()),
        ("writes_elsewhere", None, {"exp/hyp.txt", "printed"}),
    ],
)
def test_a_changed_result_is_different(name, module, outputs):
    outcome = diff(name, *UPGRADE)
    answer = outcome.json
    assert (outcome.code, answer["outcome"], differing(answer)) == (1, "different", outputs)
    assert (answer["first"] or {}).get("module") == module


@pytest.mark.parametrize(
    ("name", "options", "arguments"),
    [
        ("activation_checkpoint", (), ()),
        ("k2_stand_in", (), ()),
        ("export_artefacts", ("--with=onnx", "--with=onnxruntime"), ("{tmp}",)),
        ("hf_trainer", TRAINER, ("{tmp}", "relu")),
        ("lightning_fit", ("--with=pytorch-lightning",), ("{tmp}",)),
    ],
)
def test_healthy_training_is_equal(name, options, arguments):
    outcome = diff(name, *UPGRADE, *options, arguments=arguments)
    assert (outcome.code, outcome.json["outcome"]) == (0, "equal")


def test_a_catalogued_bug_is_named():
    outcome = diff("hf_trainer", *UPGRADE, *TRAINER)
    assert (outcome.code, outcome.json["wrong_operation"]["known"]) == (1, ["gelu-strided-gradient"])
    assert "Seed its generators" not in outcome.err


def test_the_verdict_says_that_a_seeded_run_does_not_reproduce():
    assert "a seeded run does not reproduce" in diff("seeded_run_changed", *UPGRADE).json["reason"]


def test_a_slower_and_larger_layer_is_named():
    outcome = diff("slower", *UPGRADE, "--max-slowdown=10")
    named = [[growth["module"] for growth in outcome.json[key]] for key in ("slower", "larger")]
    assert (outcome.code, outcome.json["equal"], named) == (1, True, [["1"], ["1"]])


@pytest.mark.parametrize(("arguments", "module"), [((), None), (("fault",), "1")])
def test_a_recipe_that_replaces_the_python_path(arguments, module):
    shutil.copy(shared_path("samples/diff/path_sh.py"), ".")
    recipe = ("bash", "-c", 'export PYTHONPATH=./recipe; python path_sh.py "$@"', "run.sh", "{tmp}", *arguments)
    outcome = harness("diff", "--json", *UPGRADE, "--", *recipe)
    assert (outcome.code, (outcome.json["first"] or {}).get("module")) == (len(arguments), module)


def test_streaming_is_equal_to_the_whole_utterance():
    versus = "--versus=python streaming.py chunks {tmp}"
    assert diff("streaming", f"--stack={NEW}", versus, arguments=("whole", "{tmp}")).code == 0


def test_a_compiled_model_is_equal_to_the_eager_one_or_its_fault_is_narrowed():
    def versus(arguments):
        command = f"--versus=python compile_vs_eager.py {arguments}"
        return diff("compile_vs_eager", f"--stack={NEW}", command, arguments=("eager",))

    assert versus("compile fullgraph").code == 0
    faulty = versus("compile fault")
    assert (faulty.code, faulty.json["inside_compiled"]["module"]) == (1, "layers.1")


def test_a_wrong_gradient_in_a_compiled_module_differs_from_a_baseline():
    assert diff("compile_backward", f"--stack={NEW}", "--save=saved", arguments=("eager",)).code == 0
    outcome = diff("compile_backward", f"--stack={NEW}", "--baseline=saved", arguments=("compile", "fault"))
    first = outcome.json["first"]
    assert (outcome.code, first["module"].startswith("encoder.1"), first["backward"]) == (1, True, True)
