"""The commands in the README and the manual, run as they are written."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
import typer

from harness.cli import app
from harness.common.formats.document import read_document, write_document
from harness.common.system.hardware import this_machine
from harness.stacks.specs.matrix import Matrix
from tests.failures import K2, SCRIPTS, python_of
from tests.manual import PAGES, commands, type_in
from tests.support import ROOT, call, harness, write

stacks = pytest.mark.stacks
LATTICE = ROOT / "fixtures/lattices/vector.pt"
BROKEN = """
    File "/v/lib/python3.11/site-packages/transformers/__init__.py", line 27, in <module>
    ImportError: huggingface-hub>=0.34.0,<1.0 is required for a normal functioning of this module,
    but found huggingface-hub==1.0.1.
    transformers==4.57.1
    huggingface-hub==1.0.1
"""
NOT_RUN_HERE = {
    r"^python3 -m venv|^nox -t full|^python -m tools": "it runs these tests, renews the report, or needs a GPU",
    r"^nox -t frameworks": "it builds every framework's stack; test_frameworks.py runs one",
    r"tests[./]null_gpu": "tests/null_gpu runs these",
    r"--explore 10": "it takes ten minutes; test_exploring.py runs a shorter one",
    r"^pytest cases": "test_real_stacks.py runs plain pytest",
    r"^git bisect run harness run": "test_bisect.py runs it",
    r"\+cu118": "it needs PyTorch's index",
    r"--partition gpu|apptainer|docker|qrsh": "it needs that cluster or program",
}
SECTIONS = {
    ("docs/upgrade.md", "Walk through it"),
    ("docs/checks.md", "Does my environment work?"),
    ("README.md", "Your question"),
    ("docs/failures.md", "A batch that fails"),
    ("docs/failures.md", "From a bundle to the commit"),
    ("docs/cluster.md", "Gating a CUDA upgrade"),
    ("docs/bisect.md", "Which release broke it?"),
    ("docs/cluster.md", "Nodes with no network"),
    ("docs/diff.md", "Compare a script"),
    ("docs/diff.md", "Two commands"),
    ("docs/diff.md", "An old checkpoint on a new stack"),
    ("docs/diff.md", "The whole upgrade check"),
    ("docs/failures.md", "locate"),
    ("docs/failures.md", "bundle"),
    ("docs/files.md", "What is in this file?"),
    ("docs/doctor.md", "Ask about an environment"),
    ("docs/doctor.md", "Prove a fix"),
    ("docs/map.md", "A table"),
    ("docs/map.md", "Your project's bounds"),
    ("docs/own-tests.md", "A command"),
    ("docs/own-tests.md", "A suite"),
    ("docs/development/recognisers.md", "Pretrained recognisers"),  # in instack/test_recognisers.py
    ("docs/report.md", "Gating"),
}


def runnable(lines):
    return [line for line in lines if not any(re.search(pattern, line) for pattern in NOT_RUN_HERE)]


def lines_of(page, heading):
    assert (page, heading) in SECTIONS
    return runnable(commands(page)[heading])


def follow(page, heading, *codes):
    outcomes = type_in(lines_of(page, heading))
    assert tuple(outcome.code for outcome in outcomes) == codes
    return outcomes


def test_every_section_with_commands_has_a_test_below():
    shown = {(page, heading) for page in PAGES for heading, lines in commands(page).items() if runnable(lines)}
    assert shown == SECTIONS


def test_every_command_parses_and_names_stacks_that_exist():
    lines = [line for page in PAGES for section in commands(page).values() for line in section]
    shown = [shlex.split(line.partition("harness ")[2]) for line in lines if "harness " in line]
    assert len(shown) > 30
    for words in shown:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        named = command.make_context("harness", words).params.get("stack") or ()
        for name in [named] if isinstance(named, str) else named:
            assert name in Matrix.load().stacks or not name.startswith("torch")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def save_batch():
    """Without its cuts, which only lhotse can load."""
    batch = read_document(ROOT / "fixtures/batches/lhotse.pt")
    del batch.content["supervisions"]["cut"]
    write_document(Path("batch.pt"), batch)


def write_decode(line):
    write("decode.py", f"import sys, k2, torch\nfsas = k2.Fsa.from_dict(torch.load(sys.argv[1]))\n{line}")


@stacks
@pytest.mark.slow
def test_first_commands():
    *_, bisected = follow("README.md", "Your question", 0, 0, 0)
    assert re.search(r"numba.*0\.55\.2.*0\.56\.0", bisected.out)
    assert ("Known issue numba-list-grid" in bisected.out, "move with it: llvmlite" in bisected.out) == (True, True)


@stacks
@pytest.mark.slow
def test_the_walk_through_an_upgrade():
    """Each line of output that the page shows is printed."""
    page = (ROOT / "docs/upgrade.md").read_text("utf-8")
    rest = "python==3.10\nnumpy==1.23.5\nnumba==0.56.4\nsetuptools==69.5.1\n"
    write("old.lock", f"{rest}librosa==0.8.1\ndecorator==5.1.0")
    write("new.lock", f"{rest}librosa==0.9.2\ndecorator==5.1.1")
    script = write("features.py", page.split("```python\n")[1].partition("```")[0])
    *_, blamed = follow("docs/upgrade.md", "Walk through it", 0, 1, 1)
    shown = "".join(re.findall(r"^\n```\n(.*?)^```", page, re.M | re.S)).splitlines()
    assert (len(shown), [line for line in shown if line not in blamed.out]) == (4, [])
    assert "first bad 0.9.0" in Path("harness-out/diff.md").read_text("utf-8")
    script.write_text(script.read_text().replace("(waveform)", "(waveform, pad_mode='reflect')"))
    follow("docs/upgrade.md", "Walk through it", 0, 0, 0)


@stacks
def test_my_environment():
    (checked,) = follow("docs/checks.md", "Does my environment work?", 0)
    assert "current: works" in checked.out


def test_the_manual_is_short_and_its_help_has_every_command():
    pages = [page for page in PAGES if "development" not in page]
    assert sum(len((ROOT / page).read_text("utf-8").split()) for page in pages) <= 15_000
    assert set(re.findall(r"(?m)^  (\w+)  ", harness("--help").out)) == set(typer.main.get_command(app).commands)


@stacks
def test_a_researcher_with_one_failing_batch():
    save_batch()
    shutil.copy(SCRIPTS / "stacked_frames.py", "step.py")
    _, replayed, _, located, _ = follow("docs/failures.md", "A batch that fails", 0, 0, 0, 1, 0)
    assert "Not reproduced" in replayed.out
    assert harness("inspect", "small.pt", "--json").json["frames"] in ([9], [11], [13])
    assert ("view" in located.out, "step.py:9" in located.out) == (True, True)
    assert "repro.py" in zipfile.ZipFile("bundle.zip").namelist()


@stacks
@pytest.mark.slow
def test_a_maintainer_who_wants_the_commit():
    """The bundle is made with real k2. The checkout is a small package that, like k2, needs torch to build."""

    def git(*arguments):
        return call("git", "-c", "user.name=test", "-c", "user.email=test", *arguments, cwd="k2").out.strip()

    write("sender/show.py", "import k2\nprint(k2.__version__)")
    assert harness("bundle", LATTICE, f"--stack={python_of(K2)}", "--", "python", "sender/show.py", "{}").code == 0
    setup = "import setuptools, torch\nassert torch.__version__.startswith('1.13.1')\n"
    write("k2/setup.py", setup + "setuptools.setup(name='k2', version='1.25', packages=['k2'])")
    git("init", "--initial-branch=main")
    for number, source in enumerate(["__version__ = 1", "__version__ = 2", "not Python", "__version__ = 3", "", "#"]):
        write("k2/k2/__init__.py", source)
        git("add", ".")
        git("commit", f"--message=commit {number}")
    git("tag", "last-good", "HEAD~5")
    follow("docs/failures.md", "From a bundle to the commit", 1, 0, 0)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "commit 4"
    assert "# skip:" in git("bisect", "log")


@stacks
@pytest.mark.usefixtures("_slurm")
def test_an_engineer_who_gates_an_upgrade():
    """Slurm is real. Its GPUs are not, so each run must say that it tested none, and the gate must not pass."""
    _, before, _, gate = follow("docs/cluster.md", "Gating a CUDA upgrade", 0, 125, 125, 125)
    assert "nothing ran on a GPU" in before.out
    assert ("The gate passes" in gate.out, "GPU" in gate.out) == (False, True)

    write("accepted.toml", 'format = 1\n[[accept]]\nreason = "none yet"\nstage = "k2-top-sort"')
    follow("docs/report.md", "Gating", 0)


@stacks
@pytest.mark.slow
def test_bisecting():
    shutil.copy(SCRIPTS / "namedtuple_batch.py", "train.py")
    rest = "torch==1.12.1\npytorch-lightning==2.1.2\nsetuptools==68.2.2\n"
    write("last-month.txt", f"Python version: 3.8\n{rest}lightning-utilities==0.9.0")
    write("today.txt", f"Python version: 3.8\n{rest}lightning-utilities==0.10.0")
    _, by_date, by_files = follow("docs/bisect.md", "Which release broke it?", 0, 0, 0)
    assert re.search(r"lightning-utilities.*0\.9\.0.*0\.10\.0.*0\.10\.1", by_date.out)
    assert "lightning-namedtuple-batch" in by_files.out


@stacks
@pytest.mark.slow
def test_diff():
    shutil.copy(SCRIPTS / "small_model.py", "train.py")
    write("old.lock", "Python version: 3.8\ntorch==1.12.1")
    write("new.lock", "Python version: 3.10\ntorch==1.13.1")
    on_gpu = 0 if this_machine().gpus else 125
    _, upgraded, _, checked = follow("docs/diff.md", "Compare a script", on_gpu, 0, 0, 0)
    assert ("torch 1.12.1 -> 1.13.1" in upgraded.out, "Equal within rounding" in checked.out) == (True, True)
    (gated,) = follow("docs/diff.md", "The whole upgrade check", 0)
    assert "The gate passes" in gated.out


@stacks
@pytest.mark.slow
def test_an_export_is_held_to_its_old_stack_and_to_streaming():
    write("old.lock", "Python version: 3.8\ntorch==1.12.1\nnumpy==1.23.5")
    write("new.lock", "Python version: 3.10\ntorch==1.13.1\nnumpy==1.23.5")
    example = "(torch.ones(3, 1, 4), torch.zeros(1, 1, 4))"
    write("export.py", f"import sys, torch\ntorch.jit.trace(torch.nn.GRU(4, 4), {example}).save(sys.argv[1])")
    decode = """
        import sys, torch
        model, state = torch.jit.load(sys.argv[1]), torch.zeros(1, 1, 4)
        for chunk in torch.randn(32, 1, 4).split(int(sys.argv[-1]) if "--chunk" in sys.argv else 32):
            _, state = model(chunk, {})
        print(state.tolist())
    """
    write("decode.py", decode.format("state"))
    follow("docs/diff.md", "An old checkpoint on a new stack", 0, 0)
    follow("docs/diff.md", "Two commands", 0)
    write("decode.py", decode.format("0 * state"))
    follow("docs/diff.md", "Two commands", 1)


@stacks
def test_nodes_with_no_network():
    _, offline = follow("docs/cluster.md", "Nodes with no network", 0, 0)
    assert "using the last lock" in offline.err


@stacks
def test_files_and_failures():
    save_batch()
    for name in ("on-gpu.pt", "on-cpu.pt", "lattice.pt"):
        shutil.copy(LATTICE, name)
    write_decode("assert fsas.num_arcs == 0")
    follow("docs/files.md", "What is in this file?", 0, 0, 0)
    assert Path("features.svg").read_text("utf-8").startswith("<svg")

    shutil.copy(ROOT / "harness/capture.py", ".")
    script = "from capture import capture\n@capture\ndef compute_loss(x):\n    return x @ x\n"
    write("fit.py", f"import torch\n{script}compute_loss(torch.ones(2, 3))")
    call(python_of(K2), "fit.py")
    next(Path("captures").iterdir()).rename("captures/compute_loss-1a2b3c4d.pt")
    *_, by_case = follow("docs/failures.md", "bundle", 0, 0, 1)
    assert "no case fails" in by_case.out

    write("train.py", "import torch\ntorch.zeros(1) / 0")
    (located,) = follow("docs/failures.md", "locate", 1)
    assert "train.py:2" in located.out


@stacks
def test_known_issues():
    write("report.txt", "Python version: 3.8.10\nnumba==0.56.4\nTypeError: unhashable type: 'list'")
    _, pasted, rebuilt = follow("docs/doctor.md", "Ask about an environment", 0, 0, 0)
    assert "numba-list-grid" in pasted.out
    assert "numba-list-grid" in rebuilt.out


@stacks
def test_a_fix_is_proved():
    """A real breakage. Those of five more frameworks are in test_doctor_solve.py, and are slow."""
    write("broken.txt", BROKEN)
    write("use.py", "import transformers")
    for solved in follow("docs/doctor.md", "Prove a fix", 0, 0):
        assert "verified: huggingface-hub==0.36." in solved.out


@stacks
def test_your_own_commands():
    write(
        "my_recipe/pyproject.toml",
        '[project]\nname = "recipe"\nversion = "1"\n[tool.setuptools]\npackages = ["recipe"]',
    )
    write("my_recipe/recipe/__init__.py", "")
    write("my_recipe/tests/test_it.py", "import importlib.metadata as m\ndef test_it(): assert m.version('recipe')")
    write("train.py", "import os, sys; assert os.listdir(sys.argv[2]) == []")
    follow("docs/own-tests.md", "A command", 0, 0)


@stacks
def test_your_own_suite():
    passing = "import unittest\nclass Old(unittest.TestCase):\n    def test_it(self): pass\n"
    write("tests/test_model.py", f"{passing}def test_forward(): pass\ndef test_backward(): assert False")
    write("run_tests.sh", "#!/bin/sh\npython -m pytest tests").chmod(0o755)
    xml = "<testsuite><testcase classname='Fsa' name='Sorts'><failure message='unsorted'/></testcase></testsuite>"
    write("build/fsa_test", f'#!/bin/sh\necho "{xml}" > "${{1#--gtest_output=xml:}}"\nexit 1').chmod(0o755)
    *_, from_xml = follow("docs/own-tests.md", "A suite", 0, 0, 1)
    assert "Fsa.Sorts" in from_xml.out


@stacks
@pytest.mark.slow
def test_a_table_and_a_projects_bounds():
    shutil.copy(ROOT / "tools/tables/checks/numba_numpy.py", "check.py")
    (table,) = follow("docs/map.md", "A table", 0)
    assert "12 cells" in table.out
    declared = 'name = "mine"\nversion = "1"\nrequires-python = "==3.8.*"\ndependencies = ["numpy>=1.19"]'
    write("pyproject.toml", f"[project]\n{declared}\n[tool.setuptools]\npy-modules = []")
    write("test_it.py", "def test_it(): import numpy.typing")
    (bounds,) = follow("docs/map.md", "Your project's bounds", 1)
    assert "numpy>=1.20.0" in bounds.out
