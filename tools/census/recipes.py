"""Runs inside a stack with torch and k2, and writes what a folder of recipes calls. Usage: ``OUT.json FOLDER``."""

from __future__ import annotations

import ast
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import k2
import torch

from tools.census.reading import calls, imported_names


def _methods() -> dict[str, str]:
    """Map each method's name to its full name. A name that several classes have counts as the tensor's."""
    owners = {"k2.RaggedShape": k2.RaggedShape, "k2.RaggedTensor": k2.RaggedTensor, "k2.Fsa": k2.Fsa}
    owners.update({"k2.RnntDecodingStreams": k2.RnntDecodingStreams, "torch.Tensor": torch.Tensor})
    return {
        name: f"{title}.{name}"
        for title, owner in owners.items()
        for name in dir(owner)
        if not name.startswith("_") and callable(getattr(owner, name))
    }


def main(out: str, folder: str) -> None:
    methods = _methods()
    found: dict[str, Any] = defaultdict(lambda: {"calls": 0, "options": Counter()})
    # Recipes share files by links and by copies.
    sources = {path.read_bytes() for path in Path(folder).rglob("*.py") if path.is_file()}
    unread = 0
    for source in sources:
        try:
            tree = ast.parse(source)
        except SyntaxError:
            unread += 1
            continue
        imports = imported_names(tree)
        packages = {name.partition(".")[0] for name in imports.values()}
        known = {name: full for name, full in methods.items() if full.partition(".")[0] in packages}
        for name, options in calls(tree, imports, known):
            found[name]["calls"] += 1
            found[name]["options"].update(options)
    Path(out).write_text(
        json.dumps({"files": len(sources), "files_with_syntax_errors": unread, "operations": found}), "utf-8"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
