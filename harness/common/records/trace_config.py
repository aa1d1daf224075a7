"""What the controller asks of every traced process."""

from __future__ import annotations

import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

CONFIG_VARIABLE = "HARNESS_LOCATE"


@dataclass(frozen=True)
class TraceConfig:
    folder: str
    """Where each process keeps its ledger, its findings and their inputs."""
    allow_nan: bool = False
    inject: str | None = None
    against: dict[str, Any] | None = None
    """The other stack's ``python`` and ``variables``."""
    save_at: list[Any] | None = None
    """The rank, number and name of an operation that killed an earlier run: save its inputs, and stop."""

    def variables(self, inherited: Mapping[str, str], suite: Path) -> dict[str, str]:
        """The environment in which every Python follows these orders."""
        file = Path(self.folder, "orders")
        file.write_text(json.dumps(dataclasses.asdict(self)), "utf-8")
        path = [str(suite / "harness" / "instack" / "tracing" / "startup"), inherited.get("PYTHONPATH")]
        return {**inherited, CONFIG_VARIABLE: str(file), "PYTHONPATH": os.pathsep.join(filter(None, path))}

    @classmethod
    def from_environment(cls) -> TraceConfig | None:
        file = os.environ.get(CONFIG_VARIABLE)
        return cls(**json.loads(Path(file).read_text("utf-8"))) if file and os.path.exists(file) else None
