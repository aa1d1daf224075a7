"""A generated input that failed, saved so that any stack can replay it."""

from __future__ import annotations

import hashlib
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.common.errors import BadInput
from harness.common.formats.arrays import load_arrays, save_arrays


@dataclass(frozen=True, eq=False)
class Example:
    stage: str
    property: str
    inputs: dict[str, Any]

    def save(self, folder: Path) -> Path:
        digest = hashlib.sha256(pickle.dumps(self.inputs, 4)).hexdigest()[:8]
        path = folder / f"{self.stage}-{self.property}-{digest}.npz"
        save_arrays(path, vars(self))
        return path

    @classmethod
    def load(cls, path: Path) -> Example:
        saved = load_arrays(path)
        kinds = {"stage": str, "property": str, "inputs": dict}
        if not isinstance(saved, dict) or {key: type(value) for key, value in saved.items()} != kinds:
            raise BadInput("an array file, but not a saved example")
        return cls(**saved)
