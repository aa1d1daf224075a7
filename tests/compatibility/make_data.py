"""Makes the stored examples and the record of the surface. See the README in the data folder."""

import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.compatibility import examples, surface
from tests.compatibility.examples import DATA, ON_STACK, run_example, run_script
from tests.support import ROOT, harness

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
    text = re.sub(r"/[^\s\"']*/(?:suites|stacks|bisect)/[0-9a-f]{12,16}/", "", text)
    text = re.sub(re.escape(tempfile.gettempdir()) + r"/harness-\w+/", "", text)
    for folder in (os.getcwd(), sys.prefix, sys.base_prefix, ROOT):
        text = text.replace(f"{folder}/", "")
    return text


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
    examples.lay_out()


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


def make_resume_logs():
    variables = examples.private_variables()
    keys = examples.released_keys()
    harness(*examples.REDUCE[:1], "--max-runs=4", *examples.REDUCE[1:])
    assert keys["<reduction>"] in Path("small.txt.reduce.jsonl").read_text()
    keep_text("small.txt.reduce.jsonl", "reduce.jsonl", keys)
    assert examples.interrupted_bisect(variables) == 130
    keep_text(f"cache/searches/{keys['<search>']}.jsonl", "bisect.jsonl", keys)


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
        "case ids": surface.case_ids(),
    }
    keep_json(record, "surface.json")


def check_no_paths():
    local = re.compile(rb"(?<![\w.])/(?:root|home|tmp|work|usr|opt)/")
    for path in filter(Path.is_file, DATA.rglob("*")):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert not local.search(content), f"{path} holds a local path"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for make in (make_results, make_calls_and_bundles, make_resume_logs):
            in_fresh_folder(scratch)
            make()
        record_surface(scratch)
    check_no_paths()
