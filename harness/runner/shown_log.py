"""Copies what a running command prints into the output folder, without its secrets."""

from __future__ import annotations

from pathlib import Path

from harness.common.files import redact_bytes

_CHUNK_BYTES = 2**24


class ShownLog:
    """Follows ``raw``, which the command writes in a private folder, so that not even a kill leaves a secret."""

    def __init__(self, raw: Path, shown: Path) -> None:
        self.raw, self._shown, self._offset = raw, shown, 0
        raw.touch()
        shown.parent.mkdir(exist_ok=True)
        shown.write_bytes(b"")

    def poll(self, *, has_ended: bool = False) -> None:
        """Copy the new lines. An unfinished one waits, since it may end in half a secret."""
        with self.raw.open("rb") as source, self._shown.open("ab") as copy:
            while True:
                source.seek(self._offset)
                chunk = source.read(_CHUNK_BYTES)
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
                if not end and (has_ended or len(chunk) == _CHUNK_BYTES):
                    end = len(chunk)
                if not end:
                    return
                copy.write(redact_bytes(chunk[:end]))
                self._offset += end
