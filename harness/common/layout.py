"""Finds our own files, and says which of them are copied into a stack."""

from __future__ import annotations

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# The cases and fixtures lie inside the package in a wheel, and beside it in a checkout.
_SUITE = PACKAGE / "_suite" if (PACKAGE / "_suite").is_dir() else PACKAGE.parent
CASES = _SUITE / "cases"
FIXTURES = _SUITE / "fixtures"
INSTACK = PACKAGE / "instack"


def suite_files() -> dict[str, Path]:
    """List the files that run inside a stack, by their path in a copy of the suite."""
    files = {f"harness/{name}": PACKAGE / name for name in ("__init__.py", "capture.py", "testing.py")}
    folders = {"harness/common": PACKAGE / "common", "harness/instack": INSTACK, "cases": CASES, "fixtures": FIXTURES}
    for name, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in parts):
                files["/".join((name, *parts))] = path
    return files


def suite_hash() -> str:
    """Hash the names and contents of those files."""
    digest = hashlib.sha256()
    for name, path in suite_files().items():
        digest.update(name.encode("utf-8", "surrogateescape") + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]
