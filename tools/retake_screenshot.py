"""Retake the README's picture of ``reports/index.html``: ``python -m tools.retake_screenshot``."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks.browser import chromium
from harness.errors import NotRun

ROOT = Path(__file__).resolve().parent.parent


def retake() -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 1080}, color_scheme="light")
        page.goto((ROOT / "reports" / "index.html").as_uri())
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    try:
        retake()
    except NotRun as reason:
        sys.exit(f"error: {reason}")
