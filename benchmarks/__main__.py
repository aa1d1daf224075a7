"""Every benchmark, or those named, as one Markdown table."""

from __future__ import annotations

import importlib
import sys

from benchmarks.table import show

NAMES = ("matrix_speed", "commands", "lattices", "bisect_speed", "flaky", "report")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is called {min(unknown)!r}; choose from {', '.join(NAMES)}")
show(row for name in sys.argv[1:] or NAMES for row in importlib.import_module(f"benchmarks.{name}").measure())
