"""Reads text and TOML files as editors and shells save them."""

from __future__ import annotations

import codecs
import json
import re
import sys
from pathlib import Path
from typing import Any

from harness.common.errors import BadInput

MAX_BYTES = 16 * 2**20
CONVERT_IT = "Convert it with `iconv -f ENCODING -t UTF-8`, where that may be GBK, SHIFT_JIS or CP1252"


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def as_text(data: bytes, *, strict: bool = False) -> str:
    """Decode UTF-8, UTF-16 or, unless ``strict``, Windows-1252. Make line endings and no-break spaces plain."""
    try:
        text = data.decode(json.detect_encoding(data), errors="strict" if strict else "windows-1252")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"its text is not {error.encoding.upper()}, from line {line:,}. {CONVERT_IT}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ").rstrip("\x1a")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Read a text file of at most ``limit`` bytes. ``-`` is standard input."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as stream:
                data = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    if len(data) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit // 2**20} MiB")
    return as_text(data)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file, which may have been pasted with its Markdown fence."""
    from harness.common._toml import tomllib  # so that reading lattices needs NumPy alone

    text = re.sub(r"^ *```\w* *$", "", read_text(path), flags=re.M)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"{path}: it is not TOML: {error}"
        if set(text) & set("\u201c\u201d"):
            message += "; it has typographic quotes, and TOML needs straight ones"
        raise BadInput(message) from None
