"""Opens the page in a real Chromium. Any request, dialog or console error fails the test that caused it."""

import contextlib
from pathlib import Path

import pytest

from benchmarks.browser import chromium
from harness.common.errors import NotRun
from harness.report.files import read_overview, write_overview, write_report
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


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    """The page of the committed results and tables."""
    return write_overview(read_overview([ROOT / "reports"], (), None), tmp_path_factory.mktemp("committed"))
