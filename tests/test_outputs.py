"""No command loses a file of the user's that lies where its output goes."""

import shutil
from pathlib import Path

import pytest

from harness.cli import main
from tests.lattice_support import TEXTS
from tests.support import HERE, ROOT, write

FAILING = ["--", "python", "step.py", "{}", "--words=words.txt"]
MINE = "raise ValueError('mine')\n"


@pytest.fixture(autouse=True)
def _inputs(_own_folder):
    shutil.copyfile(TEXTS / "k2.txt", "in.txt")
    for name in ("step.py", "helper.py", "words.txt"):
        write(name, MINE)
    Path("link").symlink_to("step.py")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["reduce", "bundle"])
@pytest.mark.parametrize("out", ["in.txt", "step.py", "./link", "words.txt", "helper.py"])
def test_an_input_or_a_script_is_refused_as_the_output(command, out, capsys):
    before = contents()
    assert main([command, "in.txt", "-o", out, HERE, *FAILING]) == 2
    assert ("never written to" in capsys.readouterr().err, contents()) == (True, before)


@pytest.mark.parametrize(
    "arguments",
    [
        ["reduce", "in.txt", "-o", "old.svg", HERE, *FAILING],
        ["bundle", "in.txt", "-o", "old.svg", HERE, *FAILING],
        ["inspect", "in.txt", "--draw=old.svg"],
    ],
)
def test_any_other_file_is_kept_beside_the_output(arguments, caplog):
    write("old.svg", MINE)
    write("old.svg.~1~", "older still")
    assert main(arguments) == 0
    assert (Path("old.svg.~1~").read_text(), Path("old.svg.~2~").read_text()) == ("older still", MINE)
    assert Path("old.svg").read_bytes() != MINE.encode()
    assert "is kept as old.svg.~2~" in caplog.text


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("index.html", ["run", HERE, "--out=.", "--", "true"]),
        ("junit.xml", ["replay", "in.txt", HERE, "--out=."]),
        ("report.md", ["report", str(ROOT / "tests/compatibility/data/7b892b8/command"), "--out=."]),
        ("report.json", ["diff", HERE, "--save=."]),
        ("diff.md", ["diff", HERE, HERE, "--out=.", "--", "true"]),
    ],
)
def test_a_folder_with_the_users_own_file_of_one_of_our_names_is_refused(name, arguments, capsys):
    write(name, MINE)
    assert main(arguments) == 2
    assert (f"{name} is not the harness's" in capsys.readouterr().err, Path(name).read_text()) == (True, MINE)


def test_what_the_command_wrote_under_one_of_our_names_is_kept():
    assert main(["run", HERE, "--", "sh", "-c", "echo mine > harness-out/report.md"]) == 0
    assert Path("harness-out/report.md.~1~").read_text() == "mine\n"


def test_pruning_leaves_the_users_folders_in_a_shared_cache(monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE_DIR", ".")
    mine, half_made = write("wheels/k2/k2.whl", MINE), write("wheels/0123456789abcdef/k2.whl", "")
    assert main(["stacks", "prune"]) == 0
    assert (mine.exists(), half_made.exists()) == (True, False)
