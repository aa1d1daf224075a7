"""Text files as editors and shells save them."""

from __future__ import annotations

import codecs
import contextlib
import sys
from pathlib import Path

from harness.common.errors import BadInput

MAX_BYTES = 16 * 2**20


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """UTF-8, UTF-16 or Windows-1252, with any line ending and with no-break spaces made plain.

    ``-`` is standard input.
    """
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    if len(data) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit // 2**20} MiB")
    return as_text(data)


def as_text(data: bytes) -> str:
    text = _decode(data).replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\u00a0", " ").rstrip("\x1a")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
