"""What became of one case on one target."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Mapping

from harness.records.signature import Failure, Signature

PASS, NOT_RUN = "pass", "not-run"
AFFECTED, NOT_AFFECTED = "affected", "not-affected"
FAILURES = ("crash", "timeout", "error", "mismatch", "flaky")
"""From the most severe to the least."""
STATUSES = (*FAILURES, AFFECTED, PASS, NOT_AFFECTED, NOT_RUN)
CHECK, PROBE = "check", "probe"
COLLECTION = "collection"
"""The stage of what goes wrong in pytest outside any case."""
_LOG_LIMIT = 8000


@dataclass(frozen=True)
class Result:
    case: str
    target: str
    stage: str
    kind: str = CHECK
    status: str = NOT_RUN
    reason: str | None = None
    known: str | None = None
    signature: Signature | None = None
    log: str = ""
    seconds: float = 0.0
    step: str | None = None
    """In a case that runs several stages, the one that failed."""
    errors: Mapping[str, Any] | None = None
    """Of the output that came closest to its budget: ``output``, ``mean``, ``worst``, ``used``."""
    note: bool = False
    """Of a probe: its issue is by design or was never fixed, so that it changes no verdict."""

    @property
    def key(self) -> tuple[str, str]:
        return self.case, self.target

    @property
    def failed(self) -> bool:
        return self.status in FAILURES

    @property
    def is_caveat(self) -> bool:
        return self.status == AFFECTED and not self.note

    @property
    def ran(self) -> bool:
        return self.status != NOT_RUN

    @property
    def evidence(self) -> str:
        """All that is known of a failure, as text to search."""
        return "\n".join([str(self.signature or ""), self.reason or "", self.log])

    def with_(self, **changes: Any) -> Result:
        return dataclasses.replace(self, **changes)

    def failing(self, failure: Failure) -> Result:
        log = failure.log
        if len(log) > _LOG_LIMIT:
            log = f"{log[: _LOG_LIMIT // 4]}\n[...]\n{log[-_LOG_LIMIT * 3 // 4 :]}"
        reason = f"in stage {self.step}: {failure.reason}" if self.step else failure.reason
        return self.with_(status=failure.signature.status, signature=failure.signature, reason=reason, log=log)

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Result:
        known = {field.name: data[field.name] for field in dataclasses.fields(cls) if field.name in data}
        signature = known.pop("signature", None)
        result = cls(**known, signature=Signature(**signature) if signature else None)
        if result.status not in STATUSES:
            raise ValueError(f"unknown status {result.status!r}")
        return result
