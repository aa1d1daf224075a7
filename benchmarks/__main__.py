"""Every benchmark, or those named, as one Markdown table."""

from __future__ import annotations

import importlib
import os
import sys

from benchmarks.table import show

NAMES = (
    "matrix_speed",
    "cases_speed",
    "commands",
    "lattices",
    "large_files",
    "bisect_speed",
    "diff_speed",
    "diff_slowdown",
    "locate_speed",
    "flaky",
    "report",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is called {min(unknown)!r}; choose from {', '.join(NAMES)}")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as in an install, which has its bytecode
show(row for name in sys.argv[1:] or NAMES for row in importlib.import_module(f"benchmarks.{name}").measure())
