"""What a file holds, and what is wrong with it. Needs neither torch nor k2, and runs nothing from the file."""

from __future__ import annotations

from pathlib import Path

from harness.common.formats.document import read_document
from harness.triage.inspect.findings import BadData, Inspection, Limits
from harness.triage.inspect.survey import survey

__all__ = ["BadData", "Inspection", "Limits", "find_bad_data", "survey"]


def find_bad_data(path: Path, limits: Limits | None = None) -> list[BadData]:
    """Empty for a healthy file. Raises :class:`BadInput` where the file cannot be read at all."""
    return survey(read_document(path), limits or Limits()).problems
