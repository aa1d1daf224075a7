"""Bring the hashes in ``fixtures/manifest.json`` up to date, and add new golden files to it."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"


def main() -> None:
    path = FIXTURES / "manifest.json"
    origins = {name: entry["origin"] for name, entry in json.loads(path.read_text("utf-8"))["files"].items()}
    origins.update({f"golden/{file.name}": "nox -s golden" for file in (FIXTURES / "golden").iterdir()})
    files = {
        name: {"origin": origin, "sha256": hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest()}
        for name, origin in sorted(origins.items())
        if (FIXTURES / name).exists()
    }
    path.write_text(json.dumps({"format": 1, "files": files}, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
