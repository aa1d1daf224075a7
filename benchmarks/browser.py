"""Headless Chromium, for the page's tests, its benchmark and its screenshot."""

from __future__ import annotations

import contextlib
import importlib.util
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from harness.common.errors import NotRun

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """Raises :class:`NotRun` where it or Playwright is absent."""
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if not program:
        raise NotRun("Chromium is not on PATH")
    if not importlib.util.find_spec("playwright"):
        raise NotRun("playwright is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)
