"""The files that run inside a stack, and the hash that identifies them."""

from __future__ import annotations

import hashlib
from pathlib import Path

from harness.layout import CASES, FIXTURES, PACKAGE

_CONTROLLER_ONLY = {
    *("bisecting", "bundling", "cli", "doctor", "dumps", "golden", "inspecting", "locating", "reducing"),
    *("replaying", "report", "running", "search", "stacks", "_suite", "__main__.py"),
}


def suite_files() -> dict[str, Path]:
    """By their path in a copy of the suite."""
    files = {}
    for name, folder in (("harness", PACKAGE), ("cases", CASES), ("fixtures", FIXTURES)):
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            generated = any(part == "__pycache__" or part.startswith(".") for part in parts)
            if path.is_file() and not generated and not (folder == PACKAGE and parts[0] in _CONTROLLER_ONLY):
                files["/".join((name, *parts))] = path
    return files


def suite_hash() -> str:
    digest = hashlib.sha256()
    for name, path in suite_files().items():
        digest.update(name.encode("utf-8", "surrogateescape") + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]
