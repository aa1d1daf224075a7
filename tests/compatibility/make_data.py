"""Makes the stored examples and the record of the surface. See the README in each data folder."""

import gzip
import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from tests import null_gpu
from tests.compatibility import examples, surface
from tests.compatibility.examples import ON_STACK, RELEASES, STEP, TRANSCRIBE, run_example, run_script
from tests.support import ROOT, call, harness

DATA = examples.DATA / RELEASES[-1]
_TESTING = (
    *("TargetRunner.name", "TargetRunner.precision", "TargetRunner.run", "TargetRunner.check", "Place.device"),
    *("Place.precision", "Place.dtype", "Place.tensor", "Place.module", "Place.fsas", "Place.autocast", "Budget"),
    *("Lattice", "Fsa.of", "ctc_batches", "rnnt_batches", "fsas", "fsa_vectors", "launch_shapes"),
)
_SCRUB_CALL = """
import os, re, sys, capture, torch
record = capture.load(sys.argv[1])
if record.get("source"):
    record["source"].update(script=os.path.basename(record["source"]["script"]), path=["."])
if record.get("failure"):
    record["failure"] = re.sub(r'File "[^"]*/', 'File "', record["failure"])
for key, value in record.get("located", {}).items():
    record["located"][key] = value.replace(os.getcwd() + "/", "") if isinstance(value, str) else value
with open(sys.argv[2], "wb") as stream:
    torch.save(record, stream)
"""


def scrubbed(text):
    """Cut the folders of this machine from the paths in a text."""
    text = re.sub(r"/[^\s\"']*/(?:suites|stacks|bisect|null-gpu|compilers)/[0-9a-f]{12,16}/", "", text)
    text = re.sub(re.escape(tempfile.gettempdir()) + r"/harness-\w+/", "", text)
    text = re.sub(r"/[^\s\"']*/(?=lib/python3)", "", text)
    for folder in (os.getcwd(), sys.prefix, sys.base_prefix, ROOT):
        text = text.replace(f"{folder}/", "")
    return text.replace(os.getcwd(), ".")


def keep_text(source, name, keys=None):
    text = scrubbed(Path(source).read_text("utf-8"))
    for placeholder, key in (keys or {}).items():
        text = text.replace(key, placeholder)
    (DATA / name).parent.mkdir(parents=True, exist_ok=True)
    (DATA / name).write_text(text, "utf-8")


def keep_json(value, name):
    (DATA / name).write_text(json.dumps(value, indent=1, default=sorted) + "\n", "utf-8")


def only(pattern):
    (path,) = Path().glob(pattern)
    return path


def in_fresh_folder(root):
    os.chdir(tempfile.mkdtemp(dir=root))
    examples.lay_out(RELEASES[-1])


def make_results():
    for example, folder in (("run a failing command", "command"), ("run cases", "cases")):
        shutil.rmtree("harness-out", ignore_errors=True)
        shutil.rmtree(DATA / folder, ignore_errors=True)
        run_example(example)
        results = only("harness-out/results/*.jsonl")
        keep_text(results, f"{folder}/results/{results.name}")
        keep_text("harness-out/report.json", f"{folder}/report.json")
    shutil.copyfile(only("harness-out/failures/*.npz"), DATA / "example.npz")


def make_calls_and_bundles():
    for target in (DATA / "capture.py", "capture.py"):
        shutil.copyfile(ROOT / "harness/capture.py", target)
    run_script("train.py")
    capture = only("captures/*.pt")
    located = run_example("locate").json["first"]["inputs"]
    for source, name in ((capture, "capture.pt"), (located, "located.pt")):
        assert run_script("-c", _SCRUB_CALL, source, DATA / name).code == 0
    assert harness("bundle", capture, ON_STACK, "--yes", "-o", "captured.zip").code == 0
    shutil.copyfile("captured.zip", DATA / "capture-bundle.zip")
    assert run_example("bundle a script").code == 0
    shutil.copyfile("new.zip", DATA / "script-bundle.zip")


def make_suite_results():
    run_example("run a suite")
    results = only("harness-out/results/*.jsonl")
    keep_text(results, f"suite/results/{results.name}")
    keep_text("harness-out/report.json", "suite/report.json")


def make_baselines():
    for name, arguments in (("text-baseline", ("--stack=current", *TRANSCRIBE)), ("model-baseline", STEP)):
        assert harness("diff", f"--save={name}", *arguments, env={"VIRTUAL_ENV": sys.prefix}).code == 0
        shutil.copytree(name, DATA / name, dirs_exist_ok=True)


def make_gpu_checks():
    """Collect on the null GPU, so the archive is an example of the format and no evidence about a GPU."""
    python = harness("stacks", "fetch", f"--stack={null_gpu.STACK}", "--with=pytest-xdist", "--json").stack["python"]
    collect = (python, "-m", "tools.gpu.collect", f"--out={Path('gpu').resolve()}", "--minutes=2")
    call(*collect, "--part=poison", "--part=histogram", "--part=errors", cwd=ROOT, env=null_gpu.null_gpu())
    call(*collect, "--part=cases", cwd=ROOT, env={**null_gpu.null_gpu(), "PYTEST_ADDOPTS": "-k heads"})
    with zipfile.ZipFile("gpu/gpu-checks.zip") as made, zipfile.ZipFile(DATA / "gpu-checks.zip", "w") as kept:
        for name in made.namelist():
            if name.endswith((".json", ".jsonl")):
                kept.writestr(name, scrubbed(made.read(name).decode()), zipfile.ZIP_DEFLATED)


def record_surface(root):
    commands, pending = {}, ["harness"]
    while pending:
        command = pending.pop(0)
        commands[command], subcommands = surface.help_of(command)
        pending += [f"{command} {name}" for name in sorted(subcommands)]
    outputs = {}
    for name in examples.EXAMPLES:
        in_fresh_folder(root)
        outcome = run_example(name)
        outputs[name] = {"exit code": outcome.code, "keys": surface.json_keys(outcome.json)}
        if name == "stacks list":
            keep_json([row for row in outcome.json["stacks"] if row["name"].startswith("ours")], "matrix.json")
    record = {
        "commands": commands,
        "pytest flags": surface.pytest_flags() - {"--supervised"},  # which only the harness itself passes
        "nox sessions": surface.nox_sessions(),
        "harness.testing": surface.signatures(sys.executable, [f"harness.testing.{name}" for name in _TESTING]),
        "harness.capture": surface.signatures(examples.stack_python(), ["harness.capture.capture"]),
        "examples": outputs,
    }
    keep_json(record, "surface.json")


def check_no_paths():
    local = re.compile(rb"(?<![\w.])/(?:root|home|tmp|work|usr|opt)/")
    for path in filter(Path.is_file, DATA.rglob("*")):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        elif path.suffix == ".gz":
            content = gzip.decompress(content)
        assert not local.search(content), f"{path} holds a local path"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for make in (make_results, make_calls_and_bundles, make_suite_results, make_baselines, make_gpu_checks):
            in_fresh_folder(scratch)
            make()
        record_surface(scratch)
    check_no_paths()
