"""The batch that icefall saves when a training step raises."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from harness.errors import BadInput


@dataclass(frozen=True, eq=False)
class Batch:
    """One entry per supervision: its ``[frames, bins]`` features or its samples, and its text."""

    segments: list[np.ndarray]
    texts: list[str]

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Batch:
        """Cuts are left unread: an audio source in one may be a command or a URL."""
        inputs, supervisions = saved["inputs"], saved["supervisions"]
        if not isinstance(inputs, np.ndarray) or inputs.ndim not in (2, 3) or inputs.dtype.kind != "f":
            raise BadInput("'inputs' is not a float tensor of [batch, frames, bins] or [batch, samples]")
        texts = supervisions.get("text") if isinstance(supervisions, dict) else None
        if not isinstance(texts, (list, tuple)) or not texts or not all(isinstance(t, str) for t in texts):
            raise BadInput("'supervisions' has no list of texts")
        unit = "frame" if inputs.ndim == 3 else "sample"
        names = ("sequence_idx", f"start_{unit}", f"num_{unit}s")
        columns = [_column(supervisions, name, len(texts)) for name in names]
        segments = []
        for index, (row, start, length) in enumerate(zip(*columns)):
            if min(row, start, length) < 0 or row >= len(inputs) or start + length > inputs.shape[1]:
                raise BadInput(
                    f"supervision {index} (row {row}, {unit}s {start} to {start + length}) "
                    f"lies outside 'inputs' of shape {inputs.shape}"
                )
            segments.append(inputs[row, start : start + length].astype(np.float32))
        return cls(segments, list(texts))


def pad(rows: Sequence[Any], dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """Rows padded with zeros, to a width of at least 1, and their lengths."""
    lengths = np.array([len(row) for row in rows], np.int64)
    padded = np.zeros((len(rows), max(1, lengths.max()), *np.shape(rows[0])[1:]), dtype)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded, lengths


def _column(supervisions: Mapping[str, Any], name: str, count: int) -> list[int]:
    column = supervisions.get(name)
    if not isinstance(column, np.ndarray) or column.shape != (count,) or column.dtype.kind != "i":
        raise BadInput(f"'supervisions' needs {name!r}, with one integer for each of {count} texts")
    return list(column.tolist())
