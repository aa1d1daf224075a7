"""What a file holds, and what is wrong with it. Needs neither torch nor k2, and runs nothing from the file."""

from __future__ import annotations

from pathlib import Path

from harness.formats.document import read_document
from harness.inspecting.findings import Inspection, Limits, Problem
from harness.inspecting.survey import survey

__all__ = ["Inspection", "Limits", "Problem", "find_bad_data", "survey"]


def find_bad_data(path: Path, limits: Limits | None = None) -> list[Problem]:
    """Empty for a healthy file. Raises :class:`BadInput` where the file cannot be read at all."""
    return survey(read_document(path), limits or Limits()).problems
