"""Files that others may be reading."""

from __future__ import annotations

import contextlib
import uuid
from pathlib import Path
from typing import Iterator


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that then replaces the file whole, so that neither a kill nor a full disk leaves half of it."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
