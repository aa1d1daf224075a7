"""``harness replay``: its conclusions, and what it refuses."""

import io
import json
import os
import pickle
import pty
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness.commands.inspect import BadData
from harness.commands.replay import archive
from harness.commands.replay.conclusion import conclude
from harness.commands.replay.replay_file import ReplayFile
from harness.commands.replay.runs import Replayed
from harness.common.errors import BadInput
from harness.common.formats.document import read_document, write_document
from harness.common.records.result import Result
from harness.common.records.signature import Failure, Signature
from harness.common.records.stack import Header, StackRun
from tests.failures import K2, NEW, OLD, fault, python_of
from tests.support import HARNESS, HERE, ROOT, call, harness, write

BATCH, LATTICE = ROOT / "fixtures/batches/lhotse.pt", ROOT / "fixtures/lattices/vector.pt"
LEAVES_A_MARK = "open({!r}, 'a').write('x')\nraise ValueError('as saved')"


def replayed(name, again=(), gpu_name="A100", **statuses):
    def result(target, status):
        status, _, reason = status.partition(":")
        signature = None if status in ("pass", "not-run") else Signature(status, "RuntimeError")
        return Result("case", target.replace("gpu", "cuda:0"), "k2-top-sort", "check", status, reason, None, signature)

    results = {made.key: made for made in map(result, statuses, statuses.values())}
    run = StackRun(
        Header(name, [], {"gpus": [{"name": gpu_name}]}, "quick", 0), planned=results, finished=results, ended=True
    )
    return Replayed(run, [result("cpu", status) for status in again])


@pytest.mark.parametrize(
    ("stacks", "kind", "words"),
    [
        ([replayed("a", cpu="pass", gpu="crash")], "gpu-only", "on a, cuda:0:"),
        ([replayed("a", gpu_name="Null GPU (stand-in)", cpu="pass", gpu="crash")], "gpu-only", "cuda:0 (stand-in)"),
        ([replayed("a", cpu="pass", gpu="error"), replayed("b", cpu="pass", gpu="pass")], "gpu-only", "passes on b"),
        ([replayed("a", cpu="not-run", gpu="error")], "reproduced", "cuda:0"),
        ([replayed("a", cpu="pass"), replayed("b", cpu="mismatch")], "version", "passes on a"),
        ([replayed("a", cpu="not-run:no k2"), replayed("b", cpu="error")], "reproduced", "on b"),
        ([replayed("a", cpu="pass", cudasim="error")], "target-only", "cudasim (stand-in)"),
        ([replayed("a", ["pass", "error"], cpu="error")], "flaky", "2 of 3 runs"),
        ([replayed("a", ["crash"], cpu="pass")], "flaky", "1 of 2 runs"),
        ([replayed("a", cpu="flaky")], "flaky", "k2-top-sort"),
        ([replayed("a", cpu="pass", gpu="not-run:out of memory")], "out-of-memory", "cuda:0"),
        ([replayed("a", cpu="pass", gpu="not-run:no GPU")], "not-reproduced", "1 runs passed, on cpu"),
        ([replayed("a", cpu="not-run:no k2")], "not-run", "no k2"),
    ],
)
def test_conclusions(stacks, kind, words):
    conclusion = conclude(ReplayFile(Path("file"), "lattice"), stacks)
    assert (conclusion.kind, words in conclusion.text) == (kind, True)


def test_odd_data_that_did_no_harm_is_a_note():
    nan, cycle = BadData("nan", "args/0", "NaN"), BadData("cycle", "FSA 0", "a cycle")
    for kind, problem in (("capture", nan), ("lattice", cycle)):
        file = ReplayFile(Path("file"), kind, [problem])
        assert conclude(file, [replayed("a", cpu="error")]).kind == "bad-data"
        harmless = conclude(file, [replayed("a", cpu="pass")])
        assert (harmless.kind, harmless.notes) == ("not-reproduced", [f"In the file, {problem}"])


def test_a_batch_with_a_length_beyond_its_tensor_names_the_utterance():
    document = read_document(BATCH)
    lengths = document.content["supervisions"]["num_frames"].copy()
    lengths[1] = 10**6
    document.content["supervisions"]["num_frames"] = lengths
    write_document(Path("batch.pt"), document)
    outcome = harness("replay", "batch.pt", "--json")
    assert (outcome.code, outcome.json["conclusion"], outcome.json["stacks"]) == (1, "bad-data", [])
    assert [problem["index"] for problem in outcome.json["bad_data"]] == [1]


def make_bundle(script=None, lock=("numpy==1.0",), more=(), signature=None):
    environment = {"versions": {"python": "3.7.1"}, "packages": {"absent-here": "4.2"}, "machine": {}}
    signature = signature or Signature("error", "ValueError", "as saved")
    manifest = archive.Manifest(signature, "\x1b[2J[bold]", "cpu", list(lock), environment, [], None)
    files = {"repro.py": script or LEAVES_A_MARK.format(str(Path("ran").resolve())), **dict(more)}
    with zipfile.ZipFile("bundle.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, text in {"manifest.json": json.dumps(manifest.to_json()), **files}.items():
            bundle.writestr(name, text)
    return Path("bundle.zip")


def test_a_bundle_runs_only_once_agreed_to_and_shows_what_differs():
    refused = harness("replay", make_bundle())
    assert (refused.code, Path("ran").exists()) == (2, False)
    assert "install 1 packages" in refused.err
    assert "\\x1b[2J[bold]" in refused.err

    for answer, code in ((b"\n", 2), (b"y\n", 1)):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        done = subprocess.run([*HARNESS, "replay", "bundle.zip", HERE, "--json"], stdin=theirs, capture_output=True)
        os.close(ours), os.close(theirs)
        assert (done.returncode, Path("ran").exists()) == (code, code == 1)
    found = json.loads(done.stdout)
    assert (found["conclusion"], Path("ran").read_text()) == ("reproduced", "xxx")
    (differences,) = found["differences"].values()
    assert (differences[0]["name"], differences[0]["saved"]) == ("python", "3.7.1")
    assert {"name": "absent-here", "saved": "4.2", "here": None} in differences


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("import os\nif not os.path.exists('ran'):\n    os.mkdir('ran')\n    raise ValueError('as saved')", "flaky"),
        ("import absent_here", "not-reproduced"),
    ],
)
def test_a_bundle_that_fails_once_or_in_another_way(script, kind):
    outcome = harness("replay", make_bundle(script), HERE, "--yes", "--json")
    assert (outcome.code, outcome.json["conclusion"]) == (1 if kind == "flaky" else 125, kind)
    assert any("another way: ModuleNotFoundError" in note for note in outcome.json["notes"]) == (kind != "flaky")


def lying_about_its_size():
    data = bytearray(make_bundle().read_bytes())
    entry = data.rindex(b"PK\x01\x02")
    data[entry + 24 : entry + 28] = (archive.MAX_BYTES + 1).to_bytes(4, "little")
    return bytes(data)


class Runs:
    def __reduce__(self):
        return os.system, ("touch ran",)


def in_a_torch_file(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps(content, 2))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: make_bundle(more={"../ran": "x"}).read_bytes(), "outside its own folder"),
        (lambda: make_bundle(more={"./repro.py": "x"}).read_bytes(), "two files of one name"),
        (lambda: make_bundle(lock=["torch @ file:///wheel"]).read_bytes(), "only releases"),
        (lambda: make_bundle(more={"manifest.json": '{"harness_bundle": 2}'}).read_bytes(), "upgrade the harness"),
        (lambda: make_bundle(more={"manifest.json": '{"harness_bundle": 1}'}).read_bytes(), "damaged"),
        (lying_about_its_size, "the limit is 1,024 MiB"),
        (lambda: make_bundle().read_bytes()[:200], "cut short"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda: in_a_torch_file({"model": {}}), "a checkpoint"),
        (lambda: in_a_torch_file(Runs()), "would call"),
        (lambda: in_a_torch_file({"harness_capture": 1, "call": Runs()}), "a damaged capture"),
    ],
)
def test_what_is_refused_runs_nothing(content, message):
    file = Path("inner/file")
    file.parent.mkdir()
    file.write_bytes(content())
    outcome = harness("replay", file, HERE, "--yes")
    assert (outcome.code, message in outcome.err, list(Path().rglob("ran"))) == (2, True, [])


def test_a_link_in_a_bundle_is_refused():
    link = zipfile.ZipInfo("source")
    link.external_attr = 0o120777 << 16
    with pytest.raises(BadInput, match="a link"):
        archive.unpack(make_bundle(more={link: "elsewhere"}), Path("out"))


@pytest.mark.stacks
def test_a_lattice_meets_every_check_that_takes_one():
    arguments = [f"--stack={OLD}", "--target=cpu", "--repeat=1", fault("k2_check_fails"), "--json"]
    outcome = harness("replay", LATTICE, *arguments)
    statuses = {result["stage"]: result["status"] for result in outcome.stack["results"]}
    assert {stage for stage, status in statuses.items() if status == "error"} == {
        "k2-top-sort",
        "k2-scores",
        "k2-nbest",
    }
    assert list(statuses.values()).count("pass") == 4
    assert (outcome.code, outcome.json["conclusion"]) == (1, "reproduced")


@pytest.mark.stacks
def test_a_call_that_one_release_refuses():
    script = """\
        import torch
        from harness.capture import capture

        @capture
        def spectrum(wave):
            return torch.stft(wave, 16)

        spectrum(torch.ones(64))
    """
    call(python_of(NEW), write("s.py", script), env={"PYTHONPATH": str(ROOT)})
    (file,) = Path("captures").iterdir()
    assert "pass --yes" in harness("replay", file, f"--stack={OLD}").err
    found = harness("replay", file, f"--stack={OLD}", f"--stack={NEW}", "--repeat=1", "--yes", "--json").json
    assert (found["conclusion"], found["summary"].endswith(f"passes on {OLD}.")) == ("version", True)
    assert "torch" in [row["name"] for row in found["differences"][OLD]]
    assert found["differences"][NEW] == []


def capture_a_step(body, python):
    script = f"import torch\nfrom harness.capture import capture\n\n@capture\ndef step(x):\n    {body}\n\n"
    call(python, write("s.py", script + "step(torch.ones(2))"), env={"PYTHONPATH": str(ROOT)})
    (file,) = Path("captures").iterdir()
    return file


@pytest.mark.stacks
def test_another_error_from_the_same_function_is_not_the_saved_one_and_the_same_python_has_no_differences():
    body = "raise RuntimeError('CUDA error: an illegal memory access was encountered')"
    file = capture_a_step(body, python_of(K2))
    write("s.py", Path("s.py").read_text().replace(body, "return x + torch.ones(3)"))
    outcome = harness("replay", file, f"--stack={python_of(K2)}", "--repeat=1", "--yes", "--json")
    assert (outcome.code, outcome.json["conclusion"]) == (125, "not-reproduced")
    assert "must match the size" in outcome.json["notes"][0]
    assert not [words for words in ("Reproduced", "To shrink it") if words in outcome.err]

    # Neither torchaudio nor k2 was imported, and each says more of its version than its metadata does.
    assert outcome.stack["versions"]["torchaudio"] == "0.13.1+cu117"
    assert list(outcome.json["differences"].values()) == [[]]


@pytest.mark.stacks
def test_the_test_tools_that_we_add_to_an_interpreter_are_no_differences():
    packages = next(Path(python_of(OLD)).parent.parent.glob("lib/python*/site-packages"))
    call(python_of(OLD), "-m", "venv", "--without-pip", "bare")
    bare = next(Path("bare").glob("lib/python*/site-packages"))
    for path in packages.iterdir():
        if path.name.startswith(("torch", "numpy", "typing_extensions")):
            (bare / path.name).symlink_to(path)
    python = Path("bare/bin/python").absolute()
    file = capture_a_step("raise ValueError('no')", python)
    outcome = harness("replay", file, f"--stack={python}", "--repeat=1", "--yes", "--json")
    assert {"pytest", "hypothesis", "pluggy"} <= outcome.stack["packages"].keys()
    assert (outcome.json["conclusion"], list(outcome.json["differences"].values())) == ("reproduced", [[]])


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("CUDA out of memory. Tried to allocate 131072.00 GiB", "error", "reproduced"),
        ("CUDA out of memory. Tried to allocate 2.00 GiB", "not-run", "out-of-memory"),
        ("std::bad_alloc", "not-run", "out-of-memory"),
    ],
)
def test_run_and_replay_agree_on_what_is_lack_of_memory(message, status, kind):
    script = f"raise RuntimeError({message!r})"
    (ran,) = harness("run", HERE, "--json", "--", "python", "-c", script).stack["results"]
    bundle = make_bundle(script, signature=Failure.of_exception(RuntimeError(message)).signature)
    found = harness("replay", bundle, HERE, "--repeat=1", "--yes", "--json")
    assert (ran["status"], found.stack["results"][0]["status"], found.json["conclusion"]) == (status, status, kind)
