"""The page in a real Chromium. Any request, dialog or console error fails the test that caused it."""

import contextlib
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from benchmarks.browser import chromium
from harness.common.compare.budget import Budget
from harness.common.compare.tensors import compare_arrays
from harness.common.errors import NotRun
from harness.common.output import printable
from harness.common.records.journal import read_runs
from harness.report.files import write_report
from tests.made_up import HOSTILE, check, probe, stack
from tests.support import ROOT


@pytest.fixture(scope="module")
def browser():
    with contextlib.ExitStack() as running:
        try:
            yield running.enter_context(chromium())
        except NotRun as reason:
            pytest.skip(str(reason))


@pytest.fixture
def visit(browser):
    problems, pages = [], []

    def visit(runs, address="", **options):
        file = runs if isinstance(runs, Path) else write_report(runs, Path("out"))
        own, page = file.resolve().as_uri(), browser.new_page(**options)
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        pages.append(page)
        page.goto(own + address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []


def mismatch(got, want):
    return {"output": "grad", **compare_arrays(got, want, Budget(1e-6, 1e-5)).detail}


def three_stacks():
    want = np.linspace(0, 1, 600).reshape(3, 200)
    got = want.copy()
    got[2, 7] = 9
    common = [check("features", seconds=1.5, errors={"used": 0.25}), check("features", target="cpu-scalar")]
    wrong = [check(f"c{at}", "mismatch", stage="loss", why="it is 9", mismatch=mismatch(got, want)) for at in range(40)]
    raised = check("kernel", "error", why="TypeError: unhashable type: 'list'", log="in numba/dispatcher.py")
    grid = "numba-list-grid"
    return [
        stack(
            "old",
            *common,
            check("c0", stage="loss"),
            check("kernel"),
            probe(grid, "not-affected"),
            versions={"torch": "2.1.0"},
        ),
        stack("new", *common, *wrong, raised, probe(grid, "affected", note=True), versions={"torch": "2.13.0"}),
        stack("gpu", *common, check("features", target="cuda:0"), gpu="A100", differences=["k2 1.0 replaces 0.9."]),
    ]


def shown(page):
    return page.locator(".column a").all_inner_texts(), page.locator("#matrix tbody th").all_inner_texts()


def test_filters_live_in_the_url(visit):
    page = visit(three_stacks())
    everything = (["new", "old", "gpu"], ["features", "loss", "kernel", "known"])
    assert shown(page) == everything
    page.get_by_label("Only differences").check()
    assert shown(page) == (everything[0], ["loss", "kernel", "known"])
    page.select_option("#filters [name=status]", "mismatch")
    assert parse_qs(urlsplit(page.url).query) == {"differences": ["1"], "status": ["mismatch"]}
    page.reload()
    assert shown(page) == (["new"], ["loss"])
    assert page.get_by_label("Only differences").is_checked()

    page.get_by_role("button", name="Clear").click()
    assert (shown(page), urlsplit(page.url).query) == (everything, "")
    page.fill("[name=version]", "torch=2.1")
    assert shown(page)[0] == ["old"]
    page.fill("[name=version]", "")
    page.select_option("[name=gpu]", "A100")
    assert shown(page) == (["gpu"], ["features"])
    page.get_by_role("button", name="features").first.click()
    assert shown(page)[1] == ["features", "cpu", "cuda:0", "cpu-scalar (stand-in)"]
    looks = page.eval_on_selector_all(
        ".by-target .mark.pass", "marks => marks.map(one => [one.textContent, getComputedStyle(one).borderStyle])"
    )
    assert looks == [["✓", "solid"], ["✓", "solid"], ["✓", "dashed"]]


def test_a_mismatch_opens_once_with_its_place_and_plots(visit):
    page = visit(three_stacks())
    page.get_by_label("loss in new. CPU: mismatch").click()
    (cause,) = page.locator("#panel .cause").all_inner_texts()
    for words in ("39 more cases", "[2, 7]", "1 of 600 elements", "its budget", "--case=test_it.py::c0", "Signature"):
        assert words in cause
    assert page.locator("[aria-label='values around the worst element'] circle").count() == 2 * 41
    assert page.locator("[aria-label='errors over the whole output'] .over").count() == 1
    assert page.locator("#failures details").count() == 2

    page.reload()
    assert page.inner_text("#panel h2") == "loss in new"
    page.go_back()
    page.wait_for_selector("#panel", state="hidden")


def test_links_lead_from_a_failure_to_its_issue_and_its_plots(visit):
    page = visit(three_stacks())
    page.locator("#answer").get_by_text("unhashable").click()
    page.locator("#cause-2").get_by_text("Open its cell").click()
    assert page.inner_text("#panel .log") == "in numba/dispatcher.py"
    assert "Pass the grid as a tuple" in page.inner_text("#panel .remedy")
    page.click("#panel .remedy a")
    assert page.url.endswith("index.html#known-numba-list-grid")
    assert page.is_hidden("#panel")
    assert page.get_by_text("LRU cache").is_visible()

    page.get_by_label("features in old").click()
    page.get_by_text("This stage across stacks").click()
    assert page.input_value("[name=plot]") == "features"
    assert [page.inner_text("#plots").count(words) for words in ("0.25", "1.50 s")] == [3, 3]


def test_many_stacks_come_in_pages(visit):
    page = visit([stack(f"s{at}", check("a"), versions={"torch": f"2.{at}"}) for at in range(18)], "?page=x&stack=gone")
    assert len(shown(page)[0]) == 16
    page.get_by_role("button", name="Older").click()
    assert shown(page)[0] == ["s1", "s0"]


def test_users_text_stays_text(visit):
    found = {**mismatch(np.array([np.nan, np.inf, 1]), np.ones(3)), "output": HOSTILE}
    wrong = check(HOSTILE, "mismatch", target=HOSTILE, why=HOSTILE, log=HOSTILE, mismatch=found)
    page = visit([stack(HOSTILE, wrong, gpu=HOSTILE, versions={"k2": HOSTILE}, differences=[HOSTILE])])
    page.get_by_text("Open its cell").click()
    assert page.inner_text("#panel .log") == shown(page)[0][0] == printable(HOSTILE)
    assert "nan" in page.inner_text("#panel .facts")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_without_a_script_the_answer_is_still_there(visit):
    page = visit(three_stacks(), java_script_enabled=False)
    text = page.inner_text("body")
    for words in ("Newest that works on A100", "uv pip install torch==2.1.0", "it is 9", "measured affected"):
        assert words in text
    assert "Differs from the original. k2 1.0 replaces 0.9." in page.text_content("#stack-3")
    assert page.is_hidden("#grid")


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (360, "dark")])
def test_the_committed_page_fits_the_screen(visit, width, scheme):
    page = visit(read_runs(ROOT / "reports"), viewport={"width": width, "height": 900}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    answer = page.locator("#answer" if width > 1000 else ".pick").first.bounding_box()
    assert answer["y"] + answer["height"] < 900
    page.locator("#matrix td button").first.click()
    assert page.locator("#panel tbody tr").count() > 0
