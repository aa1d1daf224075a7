"""TOML as people type and paste it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from harness.common._toml import tomllib
from harness.common.errors import BadInput
from harness.common.formats.text import read_text


def read_toml(path: Path) -> dict[str, Any]:
    text = re.sub(r"^ *```\w* *$", "", read_text(path), flags=re.M)  # pasted with its Markdown fence
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; it has typographic quotes, and TOML needs straight ones" if set(text) & set("\u201c\u201d") else ""
        raise BadInput(f"{path}: it is not TOML: {error}{hint}") from None
