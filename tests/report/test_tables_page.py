"""The tables on the page, and the box in which readers look up their own versions, in a real Chromium."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from harness.report.table import Axis, Cell, Table, table_file
from harness.stacks.uv.pip_settings import PipSettings
from tests.made_up import HOSTILE, check, stack
from tests.report.test_page import in_view, texts
from tests.support import call

SCREEN = {"width": 1440, "height": 900}
TORCH = Axis("torch", ("2.0.1", "2.1.2", "2.3.1"), {"2.0.1": ("3.10",), "2.1.2": ("3.10",), "2.3.1": ("3.10", "3.12")})
NUMPY = Axis("numpy", ("1.26.4", "2.0.2"))
GATHER = "gather-expanded-index"


def save_tables():
    def ran(torch, verdict, **fields):
        installed = {"python": "3.10.1", "torch": torch}
        return Cell({"torch": torch}, verdict, True, None, installed=installed, install=f"get {torch}", **fields)

    alone = (
        ran("2.0.1", "broken", scope="bfloat16 on the CPU", affected=(GATHER,)),
        ran("2.1.2", "caveats", affected=(GATHER,)),
        ran("2.3.1", "works", not_affected=(GATHER,)),
    )
    Table("torch", "the checks", (TORCH,), alone, finished=True).save(table_file(Path("out"), "torch"))
    like = {"torch": "2.0.1", "numpy": "1.26.4"}
    pairs = (
        Cell(like, "works", True, None, installed={"python": "3.10.1"}),
        Cell({"torch": "2.1.2", "numpy": "1.26.4"}, "works", False, None, inferred_from=like),
        Cell({"torch": "2.0.1", "numpy": "2.0.2"}, "not-installable", True, HOSTILE),
        Cell({"torch": "2.1.2", "numpy": "2.0.2"}, "broken", True, "Numpy is not available"),
        Cell({"torch": "2.3.1", "numpy": "1.26.4"}),
        Cell({"torch": "2.3.1", "numpy": "2.0.2"}),
    )
    Table("torch by NumPy", "a script", (TORCH, NUMPY), pairs, rank=1).save(table_file(Path("out"), "pairs"))


@pytest.fixture
def page(visit):
    save_tables()
    return visit([stack("with-k2", check("a"), versions={"torch": "2.3.1", "k2": "1.24.4"})], viewport=SCREEN)


def test_the_page_opens_on_the_main_table_and_the_box(page):
    assert texts(page, "#main-table tbody tr") == [
        "2.3.1 ✓ works 0 of 1 ?",
        "2.1.2 ▲ caveats 1 of 1 1.26",
        "2.0.1 ✕ broken for bfloat16 on the CPU alone 1 of 1 1.26",
    ]
    assert texts(page, "#tables tbody tr") == ["2.3.1 ? ?", "2.1.2 (✓) ✕", "2.0.1 ✓ ·"]
    assert texts(page, "#bugs tbody td") == ["▲", "▲", "✓"]
    assert (in_view(page, "#main-table"), in_view(page, "#lookup"), page.locator("img").count()) == (True, True, 0)


@pytest.mark.parametrize(
    "pasted",
    [
        "secret-tool==1.0\r\nnumpy==2.0.2\r\npytorch-lightning==2.3.1\r\ntorchvision==0.16\r\ntorch==2.1.0+cu121",
        "Package Version\nnumpy      2.0.2\ntorch      2.1.0",
        "numpy-base 1.26.4 py310\nnumpy 2.0.2 py310 conda-forge\npytorch 2.1.0 cuda120",
        "PyTorch version: 2.1.0+cu121\nIs debug build: False\n[pip3] numpy==2.0.2",
    ],
)
def test_a_paste_gets_its_verdict_its_bugs_and_the_nearest_sound_combination(page, pasted):
    page.fill("#pasted", pasted)
    page.reload()
    answer = " ".join(page.inner_text("#lookup-answer").split())
    assert page.inner_text("#lookup .verdict .pill") == "✕ broken"
    for words in ("Numpy is not available", "cell of torch 2.1.2, and not of your own", "gather is wrong"):
        assert words in answer
    assert "Nearest sound combination torch 2.1.2, numpy 1.26.4" in answer
    assert page.inner_text("#lookup pre").endswith("3.10 && uv pip install --python .venv torch==2.1.2 numpy==1.26.4")
    assert "secret" not in page.url


def test_what_was_not_measured_gets_no_verdict_and_an_inferred_cell_says_so(page):
    page.select_option("#lookup [name=torch]", "2.3.1")
    assert (page.inner_text("#lookup .verdict .pill"), page.inner_text("#lookup pre")) == ("✓ works", "get 2.3.1")
    for pasted, verdict in {"k2 1.24 torch 2.3": "✓ works", "k2 1.23 torch 2.3": "? not all measured"}.items():
        page.fill("#pasted", pasted)
        assert page.inner_text("#lookup .verdict .pill") == verdict
    page.get_by_title("torch 2.3.1, numpy 2.0.2").click()
    assert page.inner_text("#lookup .verdict .pill") == "? not all measured"
    page.get_by_title("torch 2.1.2, numpy 1.26.4").click()
    assert "Inferred from torch 2.0.1, numpy 1.26.4" in page.inner_text("#lookup-answer")
    page.fill("#pasted", "no versions here")
    assert "No version of a package" in page.inner_text("#lookup-answer")


def test_the_committed_main_table_fits_the_screen_and_says_which_release_is_broken(visit, committed):
    page = visit(committed, viewport=SCREEN)
    assert page.eval_on_selector("#main-table .scroll", "box => box.scrollWidth <= box.clientWidth")
    assert {"NeMo", "SpeechBrain", "transformers"} <= set(texts(page, "#main-table thead th"))
    page.click("#main-table summary")
    assert re.search(r"transformers .*5\.27\.1 on torch .*2\.5\.1: .*ImportError", page.inner_text("#main-table"))


def test_a_folder_with_only_tables_has_a_page(visit):
    save_tables()
    page = visit([], "?have=torch+2.0")
    assert "broken for bfloat16 on the CPU alone" in page.inner_text("#lookup-answer")
    assert page.is_hidden("#grid")


@pytest.mark.slow
@pytest.mark.parametrize("have", ["", "torch 2.4", "torch 1.13, numpy 2.0, numba 0.56", "numba 0.53, numpy 1.26"])
def test_each_install_command_of_the_committed_page_gives_what_it_promises(visit, committed, monkeypatch, have):
    for name, value in PipSettings.load().variables().items():
        monkeypatch.setenv(name, value)
    pythons = Path.home().glob(".pyenv/versions/*/bin")
    monkeypatch.setenv("PATH", ":".join(map(str, [Path(sys.executable).parent, *pythons])), prepend=":")
    page = visit(committed, f"?have={have}")
    cards = page.locator("#lookup" if have else ".pick").all()
    assert cards
    for card in cards:
        command = card.locator("pre").inner_text()
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not on PATH")
        promised = dict(re.findall(r"\b(torch|numba|numpy|k2) (\d[\d.]*\d)", card.locator(".versions").inner_text()))
        assert promised
        assert "k2" in promised or "with k2" not in card.locator("h2").inner_text()
        assert call("bash", "-c", command).code == 0
        (environment,) = (folder for folder in (Path(".venv"), Path("env")) if folder.exists())
        others = set(re.findall(r"\b(torchaudio|lhotse|soundfile|pytorch-lightning)==", command))
        for name in {*promised, *others}:
            check_it = f"import {name.replace('-', '_')}, importlib.metadata as m; print(m.version({name!r}))"
            imported = call(environment / "bin/python", "-c", check_it)
            assert (imported.code, imported.out.startswith(promised.get(name, ""))) == (0, True)
        shutil.rmtree(environment)
