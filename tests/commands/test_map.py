"""``harness map``, on an index of small wheels."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.generated_grids import POINTS, explore, history
from harness.commands.map.grid import Grid
from harness.commands.map.requirements import sound_requirements
from harness.report.table import Axis, Cell, Table
from tests.support import HARNESS, ROOT, harness, shared_path, wait_until, write

PYTHON = "{}.{}".format(*sys.version_info)
CHECK = """
    import left, right
    a, b = (int(module.__version__.split(".")[1]) for module in (left, right))
    open("ran", "a").write(f"{a} {b}\\n")
    if a == 1:
        raise KeyError("one bad release")
    if a >= 3 and b < 2:
        raise ValueError("right is too old")
"""
TABLE = ("--vary=left", "--vary=right", "--json", "--", "python", "check.py")


def truth(cell):
    a, b = (int(version.split(".")[1]) for version in cell["versions"].values())
    if (a, b) == (0, 3):
        return "not-installable"
    return "broken" if a == 1 or (a >= 3 and b < 2) else "works"


@pytest.fixture
def _pair(index):
    for minor in range(4):
        index.add("left", f"1.{minor}.0", "raise SystemError('not the last of its series')")
        index.add("left", f"1.{minor}.1", requires=["right<1.3"] * (minor == 0))
        index.add("right", f"1.{minor}")
    write("check.py", CHECK)


def ran():
    return Path("ran").read_text().splitlines()


@pytest.mark.parametrize("seed", range(100, 112))
def test_a_generated_history_is_mapped_from_few_cells(seed):
    bugs = history(seed)
    measured, shown = explore(bugs, at_once=1 + seed % 2)
    assert len(measured) <= 0.4 * len(POINTS)
    assert shown == bugs
    assert len({release for point in measured for release in enumerate(point)}) == 32


def test_following_the_boundaries_gives_the_published_table_of_numba_by_numpy():
    """Every cell of that table was run, so it can answer in place of the stacks."""
    table = Table.read(ROOT / "reports/tables/numba-numpy.map.json")
    whole, asked = {cell.name: cell for cell in table.cells}, []

    def measure(stacks):
        asked.extend(stacks)
        return [whole[Cell(versions).name] for versions, _ in stacks]

    grid = Grid(table.axes, [cell for cell in table.cells if cell.verdict == "not-installable"])
    list(grid.fill(SimpleNamespace(resolve=str, say=print), SimpleNamespace(measure=measure, at_once=1)))
    print(len(asked), "of", len(whole))
    assert [cell.verdict for cell in grid.cells()] == [cell.verdict for cell in table.cells]
    assert all(cell.measured for cell in table.cells)
    assert len(asked) <= 0.4 * len(whole)


@pytest.mark.usefixtures("_pair")
def test_a_table_says_what_was_measured_and_why_it_fails():
    outcome = harness("map", "-j2", *TABLE)
    table = outcome.json
    assert outcome.code == 0
    assert table["axes"][0]["versions"] == ["1.0.1", "1.1.1", "1.2.1", "1.3.1"]
    assert [cell["verdict"] for cell in table["cells"]] == list(map(truth, table["cells"]))
    run = [cell for cell in table["cells"] if cell["measured"] and cell["verdict"] != "not-installable"]
    assert table["stacks_built"] == len(run) == len(set(ran())) == len(ran()) < 15
    inferred = [cell for cell in table["cells"] if not cell["measured"]]
    assert all(cell["inferred_from"] and not cell["install"] for cell in inferred)
    reasons = {tuple(cell["versions"].values()): cell["reason"] for cell in table["cells"]}
    assert "one bad release" in reasons["1.1.1", "1.2"]
    assert "right is too old" in reasons["1.3.1", "1.0"]
    assert "right<1.3" in reasons["1.0.1", "1.3"]
    assert "| 1.3.1 | ✕ | ✕ | ✓ | ✓ |" in Path("harness-out/report.md").read_text()

    whole = harness("map", "--all", "--resume", *TABLE).json
    assert [(cell["verdict"], True) for cell in table["cells"]] == [
        (cell["verdict"], cell["measured"]) for cell in whole["cells"]
    ]
    assert (whole["stacks_built"], len(ran())) == (len(inferred), 15)
    assert harness("report", "harness-out", "--json").json["tables"][0]["cells"] == whole["cells"]


@pytest.mark.usefixtures("_pair")
def test_an_interrupted_map_infers_nothing_and_goes_on_unless_the_code_has_changed():
    write("check.py", CHECK + "    import os, time\n    while os.path.exists('hang') and a == 0: time.sleep(0.1)\n")
    arguments = ["map", "--vary=left", "--with=right==1.2", "--json", "--", "python", "check.py"]
    write("hang", "")
    with subprocess.Popen([*HARNESS, *arguments]) as controller:
        wait_until(lambda: Path("ran").exists() and "0 2" in ran())
        controller.send_signal(signal.SIGKILL)
    Path("hang").unlink()
    (stopped,) = harness("report", "harness-out", "--json").json["tables"]
    assert (stopped["finished"], stopped["cells"][0]["reason"]) == (False, "not measured")
    resumed = harness(*arguments).json
    assert (resumed["stacks_built"], resumed["requirements"]) == (1, ["left>=1.0.1,!=1.1.*,<=1.3.1"])
    write("check.py", "raise SystemExit(125)")
    untestable = harness(arguments[0], "--resume", "--vary=left==1.3.1", *arguments[2:])
    assert (untestable.code, [cell["verdict"] for cell in untestable.json["cells"]]) == (125, ["not-run"])


@pytest.mark.usefixtures("_pair")
def test_python_is_an_axis_and_one_series_shows_each_release():
    check = "import left, sys; assert sys.version_info >= (3, 10)"
    outcome = harness("map", "--vary=python>=3.9,<3.11", "--vary=left==1.2.*", "--json", "--", "python", "-c", check)
    verdicts = {tuple(cell["versions"].values()): cell["verdict"] for cell in outcome.json["cells"]}
    assert [versions for versions, verdict in verdicts.items() if verdict == "works"] == [("3.10", "1.2.1")]
    assert len(verdicts) == 4


@pytest.mark.usefixtures("_pair", "_slurm")
def test_cells_run_as_slurm_jobs():
    options = "--vary=left>=1.1.1,<1.3", "--with=right==1.3", "--executor=slurm", "--mem=100M", "--cpus=1", "--json"
    cells = harness("map", *options, "--", "python", "check.py").json["cells"]
    assert [cell["verdict"] for cell in cells] == ["broken", "works"]
    assert len(list(Path("harness-out").glob("cells/*/slurm/*.job"))) == 2


@pytest.mark.usefixtures("_pair")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name what to vary"),
        (["--vary=absent"], "has a package called 'absent'"),
        (["--vary=left>9"], "no release"),
        (["--vary=left 1.0"], "expected a package and perhaps a range"),
        (["--vary=cuda"], "needs --vary torch"),
        (["--vary=python==3.10", "--python=3.10"], "does not go with it"),
        (["--vary=left", "--gpus=1"], "need --executor slurm"),
    ],
)
def test_bad_usage_is_refused(arguments, words):
    outcome = harness("map", *arguments, "--", "python", "check.py")
    assert (outcome.code, words in outcome.err) == (2, True)


def test_a_damaged_table_is_refused_by_name():
    write(
        "out/tables/mine.map.json", json.dumps({"title": "t", "subject": "s", "axes": [], "cells": [{"versions": 1}]})
    )
    outcome = harness("report", "out")
    assert (outcome.code, "mine.map.json: not a table" in outcome.err) == (2, True)


def test_requirements_leave_out_every_cell_that_is_not_sound():
    axes = Axis("a", ("1.0", "2.0", "3.0")), Axis("b", ("1.0", "2.0"))
    verdicts = {("1.0", "2.0"): "not-installable", ("3.0", "1.0"): "broken", ("3.0", "2.0"): "not-run"}
    cells = [Cell({"a": a, "b": b}, verdicts.get((a, b), "works")) for a in axes[0].versions for b in axes[1].versions]
    assert sound_requirements(axes, cells) == ("a>=1.0,<=2.0", "b>=1.0,<=2.0")


def project(index, source, requires, python=">=3.9,<3.12"):
    """Publish a project. A line that ends its list of requirements gives it a Requires-Python too."""
    index.add("mylib", "1.0", source, requires=[*requires[:-1], f"{requires[-1]}\nRequires-Python: {python}"])
    return harness("map", "--with=mylib", "--json", "--", "python", "-c", "import mylib")


def test_false_bounds_and_an_undeclared_import_are_found_in_one_command(index):
    for minor in range(8):
        index.add("dep", f"1.{minor}", "def new(): pass" * (3 <= minor <= 5))
    index.add("urllib3", "1.0")
    index.add("sound", "1.0")
    outcome = project(index, "import urllib3\nfrom dep import new\nint | None", ["dep>=1.1", "sound"])
    assert outcome.code == 1
    assert outcome.json["requirements"] == ["python>=3.10,<3.12", "dep>=1.3,<1.6", "sound", "urllib3"]
    assert "dep>=1.1 is false: dep 1.2 is broken" in outcome.err
    assert "mylib imports urllib3 without declaring it" in outcome.err


def test_true_bounds_stay_as_they_are_declared(index):
    for minor in range(3):
        index.add("dep", f"1.{minor}", "def new(): pass" * (minor > 0))
    outcome = project(index, "from dep import new", ["dep>=1.1,<2"], f"=={PYTHON}.*")
    assert (outcome.code, outcome.json["requirements"]) == (0, [f"python=={PYTHON}.*", "dep>=1.1,<2"])
    assert outcome.json["axes"][1]["versions"] == ["1.1", "1.2"]


def test_a_module_of_an_unknown_package_is_named_and_never_installed(index):
    index.add("dep", "1.0")
    index.add("stranger", "1.0", "open('ran', 'w')")
    outcome = project(index, "import stranger", ["dep"], f"=={PYTHON}.*")
    assert (outcome.code, outcome.json["requirements"], Path("ran").exists()) == (1, [], False)
    assert "imports stranger without declaring it. Add its package with --with" in outcome.err


@pytest.mark.slow
def test_the_true_floor_of_a_checkout():
    shutil.copytree(shared_path("samples/environments/bounds"), ".", dirs_exist_ok=True)
    outcome = harness("map", "--with=.", "--json", "--", "python", "use.py")
    assert (outcome.code, outcome.json["requirements"]) == (1, ["python>=3.8", "numpy>=1.20.0"])
