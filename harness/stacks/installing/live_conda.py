"""Locks an existing conda environment exactly, so that a search can rebuild it."""

from __future__ import annotations

import importlib.metadata
import json
from pathlib import Path

from harness.common.packages import canonical
from harness.stacks.conda.channels import channel_of
from harness.stacks.conda.records import installed_pins
from harness.stacks.installing.build import Locked
from harness.stacks.installing.conda_locks import as_locked
from harness.stacks.resolving.lock import Lock, Pin
from harness.stacks.spec import Spec


def lock_of_prefix(name: str, prefix: Path) -> Locked:
    """Take conda's own records, and as wheels the distributions that none of its packages brought."""
    pins = installed_pins(prefix)
    records = (json.loads(path.read_text("utf-8")) for path in prefix.glob("conda-meta/*.json"))
    from_conda = {Path(file).parent.name for record in records for file in record.get("files", ())}
    wheels = {}
    for folder in prefix.glob("lib/python*/site-packages/*.dist-info"):
        if folder.name not in from_conda:
            found = importlib.metadata.Distribution.at(folder)
            origin = json.loads(found.read_text("direct_url.json") or "{}")
            url = origin.get("url")
            if commit := origin.get("vcs_info", {}).get("commit_id"):
                url = f"git+{url}@{commit}"
            wheels[found.name] = Pin(canonical(found.name), found.version, url, commit)
    places = tuple(dict.fromkeys(channel_of(str(pin.url)) for pin in pins))
    return as_locked(Spec(name), Lock(tuple(pins), channels=places).with_pins(wheels.values()))
